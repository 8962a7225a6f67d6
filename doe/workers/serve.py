"""The life of a worker process: load the trial, then answer requests until told to stop."""

import contextlib
import faulthandler
import gc
import multiprocessing
import os
import platform
import shutil
import signal
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from doe.logs import NEXT_ATTEMPT
from doe.trials import results
from doe.trials.command import CommandTrial
from doe.trials.function import FunctionTrial
from doe.trials.messages import Inquiry, Job, Outcome, Refusal, RunFailure, TrialSpec

Trial = FunctionTrial | CommandTrial
CUDA_CONTEXT_BYTES = 700 << 20
PROGRESS_SECONDS = 0.25


def serve(connection: Connection, spec: TrialSpec, device: str, quiet: bool) -> None:
    _detach(quiet)
    trial: Trial | Refusal
    try:
        trial = CommandTrial(spec, spec.command) if spec.command else FunctionTrial(spec)
    except Refusal as refusal:
        trial = refusal
    with contextlib.suppress(EOFError, ConnectionError):
        while request := connection.recv():
            connection.send(_answer(trial, request, spec, device, connection))
    _shorten_exit()


def _shorten_exit() -> None:
    """Spare Python its last collections, which take half a second once torch is loaded."""
    # Only a collection is sure to close a file that the trial has left open.
    if all(
        file.fd <= 2 or getattr(file, "mode", "") == "r" for file in psutil.Process().open_files()
    ):
        gc.freeze()


def _detach(quiet: bool) -> None:
    # In a session of its own, the worker is spared Ctrl-C and can be killed with all it started.
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # drops one that is pending
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The trial's own processes, such as a DataLoader's, should start as they do in its script.
    multiprocessing.set_start_method(None, force=True)
    with Path(os.devnull).open("r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        _redirect_output(nothing.fileno() if quiet else 2)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    faulthandler.enable()


def _redirect_output(descriptor: int) -> None:
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)


def _answer(
    trial: Trial | Refusal,
    request: Inquiry | Job,
    spec: TrialSpec,
    device: str,
    connection: Connection,
) -> Any:
    if isinstance(trial, Refusal):
        return trial if isinstance(request, Inquiry) else Outcome(trial.args[0])
    if isinstance(request, Job):
        connection.send(0.0)  # the run's clock starts here, after the imports
        return _run(trial, request, spec, device, _progress_sender(connection))
    try:
        return trial.inspect(request)
    except Refusal as refusal:
        return refusal


def _progress_sender(connection: Connection) -> Callable[[float], None]:
    last = time.monotonic()

    def progress(fraction: float) -> None:
        nonlocal last
        if time.monotonic() - last > PROGRESS_SECONDS:
            last = time.monotonic()
            connection.send(min(1.0, max(0.0, float(fraction))))

    return progress


def _run(
    trial: Trial, job: Job, spec: TrialSpec, device: str, progress: Callable[[float], None]
) -> Outcome:
    kinds: dict[str, dict[str, Any]] = {}
    start = time.perf_counter()
    try:
        with job.log.open("ab") as log:
            _redirect_output(log.fileno())
            if log.tell():
                print(f"\n{NEXT_ATTEMPT}")
        if trial.uses_out_dir:
            _prepare_out_dir(job, trial.code(), spec.keep_stale)
        kinds = results.sort_result(trial.run(job, device, progress), job.required)
        error = results.problem(kinds, job.required)
    except RunFailure as failure:
        error = str(failure)
    except (Exception, SystemExit) as failure:
        error = f"{type(failure).__name__}: {failure}".strip().splitlines()[0][:300]
        with contextlib.suppress(OSError):
            traceback.print_exception(failure.with_traceback(_below_harness(failure)))
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
    fields = {
        **kinds,
        "parameters": trial.with_defaults(job.parameters),
        "seconds": round(time.perf_counter() - start, 4),
        "device": _device_name(device),
        "versions": {"python": platform.python_version(), **trial.versions()},
        "git_commit": trial.git_commit,
        "code": trial.code(),
    }
    return Outcome(error, fields, _release_gpu_memory())


def _below_harness(error: BaseException) -> Any:
    frame = error.__traceback__
    while frame and frame.tb_next and frame.tb_frame.f_globals.get("__name__", "")[:4] == "doe.":
        frame = frame.tb_next
    return frame


def _prepare_out_dir(job: Job, code: Mapping[str, str], keep_stale: bool) -> None:
    """A retry finds its checkpoints, unless other code wrote them: those move to `work/old/`."""
    work = job.out_dir.parent
    stamp = work / ".code" / job.id
    now = {f"{file} {digest}" for file, digest in code.items()}
    if job.out_dir.is_dir() and stamp.is_file() and not keep_stale:
        before = dict(line.rpartition(" ")[::2] for line in stamp.read_text().splitlines())
        if any(code.get(file, digest) != digest for file, digest in before.items()):
            (work / "old").mkdir(exist_ok=True)
            shutil.move(job.out_dir, work / "old" / f"{job.id}-{time.time_ns()}")
            print("The code has changed, so the last attempt's files were moved to work/old/.")
    job.out_dir.mkdir(parents=True, exist_ok=True)
    stamp.parent.mkdir(exist_ok=True)
    stamp.write_text("\n".join(sorted(now)))


def _cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def _device_name(device: str) -> str:
    if device == "cpu":
        return device
    model = f" ({cuda.get_device_name()})" if (cuda := _cuda()) else ""
    return f"cuda:{os.environ['CUDA_VISIBLE_DEVICES']}{model}"


def _release_gpu_memory() -> int | None:
    """Hand back what torch has cached, and return the run's peak on any one card."""
    if not (cuda := _cuda()):
        return None
    with contextlib.suppress(RuntimeError):  # after a CUDA error, every call raises
        cards = range(cuda.device_count())
        peak = max(cuda.max_memory_reserved(card) for card in cards)
        cuda.empty_cache()
        return peak + CUDA_CONTEXT_BYTES
    return None
