"""The coordinator's handle on one worker process."""

import contextlib
import multiprocessing
import multiprocessing.resource_tracker
import os
import signal
import subprocess
import sys
import time
from typing import Any

from joblib.externals.loky.backend import get_context, resource_tracker

from doe.trials.command import describe_exit
from doe.trials.messages import Findings, Inquiry, Job, Outcome, Refusal, TrialSpec
from doe.workers import guard
from doe.workers.serve import serve

THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"),
)
EXIT_SECONDS = 20


class Worker:
    """A process that sees only `cards` (none: the CPU), and does one job at a time."""

    def __init__(self, spec: TrialSpec, cards: tuple[str, ...], quiet: bool = True) -> None:
        self.cards = cards
        self.job: Job | None = None
        self.fraction = 0.0
        self._started: float | None = None
        self._dismissed = 0.0
        environment = dict.fromkeys(THREAD_VARIABLES, str(spec.threads))
        environment["CUDA_VISIBLE_DEVICES"] = ",".join(cards)
        environment["PYTHONHASHSEED"] = "0"  # the order of a set must not differ between workers
        if cards and "CUDA_VISIBLE_DEVICES" not in os.environ:
            environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # number cards as nvidia-smi does
        self.connection, theirs = multiprocessing.Pipe()
        self._process = get_context("loky").Process(
            target=serve, args=(theirs, spec, "cuda" if cards else "cpu", quiet), env=environment
        )
        # The worker inherits a blocked Ctrl-C. Starting a tracker unblocks it, so they go first.
        resource_tracker.ensure_running()
        multiprocessing.resource_tracker.ensure_running()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._process.start()
            theirs.close()
            self._guard = subprocess.Popen(
                [sys.executable, "-P", guard.__file__, str(self._process.pid)],
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    @property
    def alive(self) -> bool:
        return not self.connection.closed and self._process.is_alive()

    def wait(self, seconds: float) -> bool:
        """Until the worker has something to say."""
        return self.connection.poll(seconds)

    def inspect(self, inquiry: Inquiry) -> Findings:
        self._send(inquiry)
        while self.alive and not self.wait(0.2):
            pass
        answer = self._receive()
        if answer is None:
            raise Refusal(f"while the trial was imported and checked, Python {self._death()}.")
        if isinstance(answer, Refusal):
            raise answer
        return answer

    def start(self, job: Job) -> None:
        self.job, self.fraction, self._started = job, 0.0, None
        self._send(job)

    def collect(self) -> Outcome | None:
        """The job's outcome, if it has ended: by itself, by a crash, or by its timeout."""
        assert self.job
        alive = self.alive  # asked first, so that a worker's last words are not missed
        while isinstance(message := self._receive(), float):
            self.fraction, self._started = message, self._started or time.monotonic()
        if message is None:
            seconds = time.monotonic() - self._started if self._started else 0.0
            if not alive or self.connection.closed:
                error = f"the worker {self._death()}"
            elif self.job.timeout and seconds > self.job.timeout:
                self.kill()
                error = f"timed out after {self.job.timeout:g} s"
            else:
                return None
            device = f"cuda:{','.join(self.cards)}" if self.cards else "cpu"
            message = Outcome(error, {"seconds": round(seconds, 4), "device": device})
        self.job = None
        return message

    def dismiss(self) -> None:
        """Let an idle worker exit as a script would, flushing its files and loggers."""
        self._dismissed = time.monotonic()
        self._send(None)

    def join(self) -> None:
        self._process.join(max(0.0, self._dismissed + EXIT_SECONDS - time.monotonic()))

    def kill(self) -> None:
        if self._guard.returncode is not None:
            return
        (guard.kill_tree if self._process.is_alive() else guard.kill_group)(self._process.pid)
        self._process.join()
        self._guard.kill()
        self._guard.communicate()
        self.connection.close()

    def _send(self, message: Any) -> None:
        with contextlib.suppress(OSError):  # `collect` reports the death
            self.connection.send(message)

    def _receive(self) -> Any:
        try:
            return self.connection.recv() if self.connection.poll() else None
        except (EOFError, OSError):
            self.connection.close()
            return None

    def _death(self) -> str:
        self._process.join(0.5)
        self.kill()
        return describe_exit(self._process.exitcode)
