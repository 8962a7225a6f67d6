"""Whole commands, timed from outside: imports, data loading and evaluation all count."""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

STRENGTH = 1e4
# The baseline's reading of the paper, so that both sides do the same work.
READING = {
    "epsilon_start": 1.0,
    "epsilon_clock": "run",
    "adam_state": "new",
    "memnet_target": "greedy",
    "router_state": "kept",
}


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # the peak of the largest process
    errors: list[float]


def _timed(command: Sequence[object]) -> tuple[float, float, str]:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=out, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        log.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{log.read()[-2000:]}")
        return seconds, usage.ru_maxrss / 1024, out.read()


def _scripts(commands: Sequence[Sequence[object]], jobs: int) -> Timing:
    started = time.perf_counter()
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(_timed, commands))
    errors = [json.loads(out.splitlines()[-1])["test_error"] for _, _, out in results]
    return Timing(time.perf_counter() - started, max(r[1] for r in results), errors)


def _doe_run(factors: dict, fixed: dict, device: str, jobs: int, replicates: int = 1) -> Timing:
    design = {
        "trial": "models.continual:run",
        "factors": factors,
        "fixed": {"dataset": "mnist", "ewc_strength": STRENGTH, **READING, **fixed},
        "replicates": replicates,
        "response": "test_error",
    }
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "design.yaml"), Path(folder, "study")
        path.write_text(json.dumps(design))
        options = ["--out", out, "--jobs", jobs, "--device", device]
        seconds, megabytes, _ = _timed([sys.executable, "-m", "doe.run", path, *options])
        records = [json.loads(record.read_text()) for record in out.glob("runs/*.json")]
    return Timing(seconds, megabytes, [record["metrics"]["test_error"] for record in records])


def _trial(**parameters: object) -> list[object]:
    parameters = {"dataset": "mnist", "ewc_strength": STRENGTH, **READING, **parameters}
    code = f"import json, models.continual as m; print(json.dumps(m.run(**{parameters})))"
    return [sys.executable, "-c", code]


def _baseline(args: Namespace, hidden: int, ewc: bool, epochs: int) -> list[object]:
    options = ["--hidden-size", hidden, "--epochs", epochs, "--strength", STRENGTH]
    return [sys.executable, args.baseline, *options, "--device", args.device] + ["--ewc"] * ewc


def _report(title: str, other: str, pairs: Sequence[tuple[Timing, Timing]]) -> None:
    print(f"\n{title}\n\n| | runs | seconds | peak MB | mean test error |\n|---|---|---|---|---|")
    rates = []
    for name, timings in zip((other, "ours"), zip(*pairs, strict=True), strict=True):
        runs, peak = len(timings[0].errors), max(t.megabytes for t in timings)
        seconds = ", ".join(f"{t.seconds:.1f}" for t in timings)
        print(f"| {name} | {runs} | {seconds} | {peak:.0f} | {fmean(timings[0].errors):.1f}% |")
        rates.append(runs / median(t.seconds for t in timings))
    print(f"\nOurs does {rates[1] / rates[0]:.1f}x the runs per hour.", flush=True)


def study(args: Namespace) -> None:
    # The baseline gets its best order, longest first.
    runs = [_baseline(args, hidden, ewc, 3) for ewc in (True, False) for hidden in (445, 200)]
    factors = {"hidden_size": [200, 445], "ewc": [False, True]}
    pairs = [
        (
            _scripts(runs, args.jobs),
            _doe_run(factors, {"epochs": 3}, args.device, args.jobs, args.replicates),
        )
        for _ in range(args.repeats)
    ]
    title = f"A study: hidden 200 and 445, EWC on and off, 3 epochs, {args.jobs} at a time"
    _report(title, "baseline", pairs)


def whole_run(args: Namespace) -> None:
    sides = _baseline(args, 445, True, 20), _trial(ewc=True, device=args.device)
    pairs = [(_scripts(sides[:1], 1), _scripts(sides[1:], 1)) for _ in range(args.repeats)]
    _report("One run: DIB + EWC, hidden 445, 20 epochs", "baseline", pairs)


def peer(args: Namespace) -> None:
    epochs = 5
    script = Path(__file__).with_name("avalanche_ewc.py")
    theirs = [args.peer_python, script, epochs, STRENGTH, args.device]
    ours = _trial(
        model="mlp", hidden_size=400, multi_head=True, ewc=True, epochs=epochs, device=args.device
    )
    pairs = [(_scripts([theirs], 1), _scripts([ours], 1)) for _ in range(args.repeats)]
    _report(f"Multi-head 2x400 MLP with EWC, {epochs} epochs", "Avalanche", pairs)
