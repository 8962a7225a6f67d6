"""What runs inside a Dask worker. The trial gets a process of its own, so a crash spares Dask."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from distributed import get_worker

from doe.trials.messages import Findings, Inquiry, Job, Outcome, TrialSpec
from doe.workers.process import Worker

IDLE_SECONDS = 10
LOG_BYTES = 1 << 24

Cards = tuple[str, ...]

# Idle processes by sitting and cards, each with the timer that ends it if no further job comes.
_idle: dict[Worker, tuple[str, threading.Timer]] = {}
_lock = threading.Lock()


def inspect(sitting: str, spec: TrialSpec, cards: Cards, inquiry: Inquiry) -> Findings:
    with _borrowed(sitting, spec, cards) as worker:
        return worker.inspect(inquiry)


def run(sitting: str, spec: TrialSpec, cards: Cards, job: Job) -> tuple[Outcome, bytes]:
    """The outcome, and the end of what the run added to its log."""
    if not job.study.is_dir():  # no shared disk
        job = replace(job, study=Path.cwd() / "results" / job.study.name)
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with job.log.open("a+b") as log, _borrowed(sitting, spec, cards) as worker:
        start = log.tell()
        worker.start(job)
        while not (outcome := worker.collect()):
            if _abandoned():
                worker.kill()
            else:
                worker.wait(0.2)
        if outcome.error and cards:  # a failure can leave a CUDA context unusable
            worker.kill()
        log.seek(max(start, log.seek(0, os.SEEK_END) - LOG_BYTES))
        return outcome, log.read()


def release(sitting: str) -> None:
    for worker, (owner, _) in list(_idle.items()):
        if owner == sitting:
            _retire(worker)


def _abandoned() -> bool:
    """Whether the coordinator has cancelled this task, or has died."""
    dask_worker = get_worker()
    task = dask_worker.state.tasks.get(dask_worker.get_current_task())
    return task is None or task.state == "cancelled"


@contextmanager
def _borrowed(sitting: str, spec: TrialSpec, cards: Cards) -> Iterator[Worker]:
    with _lock:
        idle = (w for w, (owner, _) in _idle.items() if (owner, w.cards) == (sitting, cards))
        if worker := next((w for w in idle if w.alive), None):
            _idle.pop(worker)[1].cancel()
        else:
            # A nanny marks its worker as a daemon, which may not start processes. Ours end with it.
            multiprocessing.current_process().daemon = False
            worker = Worker(
                spec if spec.folder.is_dir() else replace(spec, folder=Path.cwd()), cards
            )
    try:
        yield worker
    except BaseException:
        worker.kill()
        raise
    timer = threading.Timer(IDLE_SECONDS, _retire, [worker])
    timer.daemon = True
    with _lock:
        _idle[worker] = sitting, timer
    timer.start()


def _retire(worker: Worker) -> None:
    with _lock:
        if not _idle.pop(worker, None):
            return
    worker.dismiss()
    worker.join()
    worker.kill()
