"""What the harness itself costs: empty runs, beside Optuna and Hydra, and at scale.

    python benchmarks/harness.py [--peers PYTHON] [--repeats N] [--only peers|scale]

PYTHON is the interpreter of an environment with `optuna` and `hydra-core`. Each figure is the wall
time of a whole command in an empty folder, and the contestants take turns.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

FILES = {
    "trial.py": "def run(a, b):\n    return a + b\n",
    "with_optuna.py": """
import optuna

optuna.logging.set_verbosity(optuna.logging.ERROR)
sampler = optuna.samplers.GridSampler({"a": range(50), "b": range(10)})
study = optuna.create_study(storage="sqlite:///results/study.db", sampler=sampler)
study.optimize(lambda trial: trial.suggest_int("a", 0, 49) + trial.suggest_int("b", 0, 9))
assert len(study.trials) == 500
""",
    "with_hydra.py": """
import hydra

@hydra.main(config_path=None, version_base=None)
def main(config):
    return config.a + config.b

main()
""",
    "design.yaml": f"""
trial: trial.py:run
factors: {{a: {list(range(50))}, b: {list(range(10))}}}
response: y
""",
    "huge.yaml": "trial: trial.py:run\nresponse: y\nfactors:\n"
    + "".join(f"  x{i}: [0, 1]\n" for i in range(21)),
    "bomb.yaml": "x0: &x0 [1, 1]\n"
    + "".join(f"x{i + 1}: &x{i + 1} [*x{i}, *x{i}, *x{i}, *x{i}]\n" for i in range(25)),
}
RUN = [sys.executable, "-m", "doe.run"]


def seconds(command: list[str], folder: Path, fresh: bool = True, status: int = 0) -> float:
    if fresh:
        shutil.rmtree(folder / "results", ignore_errors=True)
        (folder / "results").mkdir()
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != status:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def against_peers(folder: Path, python: str | None) -> dict[str, float]:
    commands = {"500 runs: doe.run --jobs 1": [*RUN, "design.yaml", "--jobs", "1"]}
    if python:
        sweep = ["-m", "+a=range(50)", "+b=range(10)", "hydra.sweep.dir=results"]
        commands["500 runs: Optuna, grid on SQLite"] = [python, "with_optuna.py"]
        commands["500 runs: Hydra multirun"] = [python, "with_hydra.py", *sweep]
    return {name: seconds(command, folder) for name, command in commands.items()}


def at_scale(folder: Path) -> dict[str, float]:
    def study(replicates: int) -> list[str]:
        return [*RUN, "design.yaml", "--jobs", "1", "--set", f"replicates={replicates}"]

    return {
        "1,000 runs": seconds(study(2), folder),
        "10,000 runs": seconds(study(20), folder),
        "10,000 runs, all finished before": seconds(study(20), folder, fresh=False),
        "refusing 2 million runs": seconds([*RUN, "huge.yaml"], folder, status=2),
        "refusing YAML that expands": seconds([*RUN, "bomb.yaml"], folder, status=2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=("peers", "scale"))
    arguments = parser.parse_args()
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in FILES.items():
            (folder / file).write_text(text)
        for _ in range(arguments.repeats):
            found = {} if arguments.only == "scale" else against_peers(folder, arguments.peers)
            found |= {} if arguments.only == "peers" else at_scale(folder)
            for label, value in found.items():
                times[label].append(value)
    for label, values in times.items():
        spread = f"({min(values):.2f} to {max(values):.2f})"
        print(f"{label:36}{statistics.median(values):7.2f} s  {spread}")


if __name__ == "__main__":
    main()
