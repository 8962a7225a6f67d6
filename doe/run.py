"""Run a design: every run that its study does not have yet."""

import argparse
import contextlib
import dataclasses
import shlex
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from doe.arguments import add_study_arguments, named_study
from doe.cli import exit_status
from doe.errors import InputError
from doe.options import Options
from doe.progress import Progress
from doe.timing import clock


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    with _signals_interrupt():
        return exit_status(lambda: _run(arguments))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="doe run", description=__doc__)
    add_study_arguments(parser)
    add = parser.add_argument
    add("--jobs", "-j", type=int, metavar="N", help="runs at a time (default: all that fit)")
    add("--threads", type=int, default=1, metavar="N", help="threads per run (default: 1)")
    add("--device", default="auto", help="auto (default), cpu, cuda, or cards such as cuda:0,2")
    add("--runs-per-gpu", type=int, metavar="N", help="default: as memory allows")
    add("--gpus-per-run", type=int, default=1, metavar="N", help="default: 1")
    stale = parser.add_mutually_exclusive_group()
    for word, text in (("keep", "keep"), ("redo", "run again")):
        help = f"{text} the runs that finished before the trial's code changed"
        stale.add_argument(
            f"--{word}-stale", dest="stale", action="store_const", const=word, help=help
        )
    add("--shard", metavar="I/N", help="do one of N parts, as a task of a job array")
    add("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    add("--local", action="store_true", help="run here, although the design has a slurm section")
    return parser


def _run(arguments: argparse.Namespace) -> int:
    design, path = named_study(arguments)
    options = Options(**{f.name: getattr(arguments, f.name) for f in dataclasses.fields(Options)})
    from doe.execute import execute  # after the checks above, which need none of its imports

    progress = Progress()
    result = execute(design, path, options, progress)
    if result.stop and result.stop.bad_input:
        raise InputError(result.stop.reason)
    if result.stop:
        progress.say(result.stop.reason)
    study = result.study
    finished = sum(record.ok for record in study.records)
    parts = [f"{finished} of {len(study.runs) + len(study.missing)} runs finished"]
    parts += [f"{len(study.failed)} failed"] * bool(study.failed)
    ending = f"Took {clock(progress.elapsed)}." if result.attempted else "Nothing to do."
    print(f"{path}: {', '.join(parts)}. {ending}")
    if result.failed:
        print("The same command tries the failed runs again.")
    if finished:
        as_script = Path(sys.argv[0]).stem == "doe"
        command = "doe effects" if as_script else "python -m analysis.effects"
        print(f"Next: {command} {shlex.quote(str(path))}")
    return 1 if result.failed else 0


@contextlib.contextmanager
def _signals_interrupt() -> Iterator[None]:
    """SIGTERM acts like Ctrl-C, and Ctrl-C works in a job that a script put in the background."""
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, signal.default_int_handler) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


if __name__ == "__main__":
    sys.exit(main())
