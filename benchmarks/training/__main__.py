"""Time DIB training beside a plain PyTorch baseline. docs/performance.md has the method.

python -m benchmarks.training BASELINE.py [--parts steps,study,run,peer] [--device cuda]
"""

import argparse
import os
from pathlib import Path

from benchmarks.training import commands, steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="plain_dib.py, with ../data/mnist/ beside it")
    parser.add_argument("--parts", default="steps,study", help="of steps, study, run and peer")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--hidden", type=int, nargs="+", default=[64, 200, 445, 1000])
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time in the study")
    parser.add_argument("--replicates", type=int, default=1, help="of our side of the study")
    parser.add_argument("--peer-python", type=Path, help="a Python that has avalanche-lib")
    args = parser.parse_args()
    parts = {
        "steps": steps.compare,
        "study": commands.study,
        "run": commands.whole_run,
        "peer": commands.peer,
    }
    chosen = args.parts.split(",")
    if not args.baseline.is_file():
        parser.error(f"{args.baseline} is no file")
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    if "peer" in chosen and not args.peer_python:
        parser.error("the peer part needs --peer-python")
    args.baseline = args.baseline.resolve()
    os.environ["DOE_DATA"] = str(args.baseline.parent.parent / "data")
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    for part in chosen:
        parts[part](args)


if __name__ == "__main__":
    main()
