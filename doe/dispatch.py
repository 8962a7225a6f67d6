"""The coordinator's loop: claim a run, hand it to a worker, and record how it ended."""

import functools
import importlib.metadata
import textwrap
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from doe.logs import log_tail
from doe.planning import Run, describe
from doe.privacy import redacted
from doe.progress import Progress
from doe.record import Record
from doe.store import Store
from doe.study import Study
from doe.timing import Durations
from doe.trials.messages import Findings, Inquiry, Job, Outcome, log_path
from doe.trials.results import plain

FIRST_FAILURES = 6
POLL_SECONDS = 0.2
TABLE_SECONDS = 30


class Pool(Protocol):
    """Workers, on this machine (`workers.local`) or on a cluster (`workers.cluster`)."""

    @property
    def slots(self) -> int: ...
    @property
    def summary(self) -> str: ...
    @property
    def fractions(self) -> Mapping[str, float]: ...
    def warm(self, runs: int) -> None: ...
    def inspect(self, inquiry: Inquiry) -> Findings: ...
    def has_room(self) -> bool: ...
    def start(self, job: Job) -> None: ...
    def collect(self, seconds: float) -> list[tuple[Job, Outcome]]: ...
    def finish(self) -> None: ...
    def kill(self) -> None: ...


@dataclass(frozen=True)
class Stop:
    """Why a study ended with runs left. `bad_input`: the user must act before it can go on."""

    reason: str
    bad_input: bool


@dataclass(frozen=True)
class _Active:
    run: Run
    started: str
    since: float


@dataclass
class Dispatcher:
    study: Study
    store: Store
    pool: Pool
    progress: Progress
    threads: int
    code: dict[str, str] | None  # the hashes that every run must show; None: any will do
    costs: Mapping[str, float]  # by series, if the trial gives them

    def run(self, runs: list[Run], done: int) -> Stop | None:
        """Do these runs, of which `done` more were finished before."""
        stored = self.study.stored
        # Runs that failed before go last, so that they cannot hold up the untried ones.
        self._queue = deque(sorted(runs, key=lambda run: run.id in stored))
        self._elsewhere: list[Run] = []  # claimed by another process
        self._active: dict[str, _Active] = {}
        self._first: dict[str, str | None] = {}  # the errors of the first runs to start
        self._proven = any(record.ok for record in self.study.records)
        self._durations = Durations(self.study.records)
        self._done, self._failed, self._total = done, 0, done + len(runs)
        self._stop: Stop | None = None
        self._study_path = self.store.path.resolve()
        table_due, look_again = time.monotonic() + TABLE_SECONDS, 0.0

        while self._active or (not self._stop and (self._queue or self._elsewhere)):
            if not self._queue and self._elsewhere and time.monotonic() > look_again:
                self._queue, self._elsewhere = deque(self._elsewhere), []
                look_again = time.monotonic() + POLL_SECONDS
            while self._queue and not self._stop and self.pool.has_room():
                self._start(self._next())
            if self._active or self._queue or self._elsewhere:
                for job, outcome in self.pool.collect(POLL_SECONDS):
                    self._record(job, outcome)
            if self.progress.due:
                self._show()
            if (now := time.monotonic()) > table_due:
                self.store.refresh(self.study.design)
                table_due = now + max(TABLE_SECONDS, 100 * (time.monotonic() - now))
        return self._stop

    def _next(self) -> Run:
        """The shuffled order, but the last few go longest first, so that slots end together."""
        queue, slots = self._queue, self.pool.slots
        if slots == 1 or len(queue) > 2 * slots:
            return queue.popleft()
        peers = [r for r in queue if (r.replicate, r.block) == (queue[0].replicate, queue[0].block)]
        run = max(peers, key=self._cost)
        queue.remove(run)
        return run

    def _cost(self, run: Run) -> float:
        # Whole seconds: the noise in short runs' times is no reason to reorder them.
        return self.costs.get(run.series) or round(self._durations.expected(run.series) or 0)

    def _start(self, run: Run) -> None:
        if not self.store.claim(run.id):
            self._elsewhere.append(run)
            return
        known, now = self.study.stored.get(run.id), self.store.read(run.id)
        if now and now != known:  # another process has just done it
            self.store.release(run.id)
            self._count(now)
            return
        if len(self._first) < FIRST_FAILURES and not (known and self._proven):
            self._first[run.id] = None
        started = datetime.now(UTC).isoformat(timespec="microseconds")
        self._active[run.id] = _Active(run, started, time.monotonic())
        design = self.study.design
        required = design.required_metrics(run.role)
        self.pool.start(
            Job(run.id, run.parameters, run.seed, required, design.timeout, self._study_path)
        )

    def _record(self, job: Job, outcome: Outcome) -> None:
        active, design = self._active.pop(job.id), self.study.design
        run, fields = active.run, dict(outcome.fields)
        fields["parameters"] = plain(fields.get("parameters", run.parameters), True)
        fields["versions"] = {"doe": _version(), **fields.get("versions", {})}
        record = Record(
            id=run.id,
            series=run.series,
            repeat=run.repeat,
            trial=design.trial,
            seed=run.seed,
            status="failed" if outcome.error else "ok",
            started=active.started,
            planned_replicates=design.replicates,
            role=run.role,
            levels=plain(run.levels, True),
            replicate=run.replicate,
            error=outcome.error and redacted(outcome.error),
            threads=self.threads,
            **fields,
        )
        self.store.save(record)
        self.store.release(run.id)
        self._count(record)
        if outcome.error:
            self._show_failure(run, outcome.error)
        self._stop = self._stop or self._reason_to_stop(record)

    def _count(self, record: Record) -> None:
        self._done += 1
        self._failed += not record.ok
        self._durations.add(record)

    def _reason_to_stop(self, record: Record) -> Stop | None:
        if self.store.disk_full:
            return Stop("The disk is full. Finished runs are saved; free some space.", True)
        if self.code is not None and record.ok:
            for file, digest in record.code.items():
                if self.code.setdefault(file, digest) != digest:
                    return Stop(
                        f"{file} changed while the study was running. Run it again with "
                        "--keep-stale if that does not affect results, or else --redo-stale.",
                        True,
                    )
        if record.id in self._first:
            self._first[record.id] = record.error
            if len(self._first) == FIRST_FAILURES and all(self._first.values()) and self._queue:
                why = f"the first {FIRST_FAILURES} runs all failed, the last with: {record.error}"
                return Stop(f"Stopped early, because {why}", False)
        return None

    def _show_failure(self, run: Run, error: str) -> None:
        log = log_path(self.store.path, run.id)
        levels = describe(self.study.design, run.levels)
        role = "" if run.role == "factorial" else f" ({run.role})"
        lines = [f"FAILED {levels}{role}, replicate {run.replicate}: {error}"]
        lines += [textwrap.indent(log_tail(log, 12), "  | "), f"  log: {log}"]
        self.progress.say("\n".join(filter(None, lines)))

    def _show(self) -> None:
        fractions, now = self.pool.fractions, time.monotonic()
        running = []  # each active run's whole time and time so far, where they can be judged
        for id, active in self._active.items():
            fraction, spent = fractions.get(id, 0.0), now - active.since
            whole = spent / fraction if fraction > 0.05 else None
            if whole := whole or self._durations.expected(active.run.series):
                running.append((whole, spent))
        guess = sum(whole for whole, _ in running) / len(running) if running else None
        left = None
        if guess is not None:
            rest = [max(0.0, whole - spent) for whole, spent in running]
            step = 1 + len(self._queue) // 1000  # a sample will do for a long queue
            waiting = list(self._queue)[::step]
            queued = step * sum(self._durations.expected(run.series) or guess for run in waiting)
            left = max(*rest, (sum(rest) + queued) / max(1, self.pool.slots))
        self.progress.show(self._done, sum(fractions.values()), self._total, self._failed, left)


@functools.cache
def _version() -> str:
    try:
        return importlib.metadata.version("doe-suite")
    except importlib.metadata.PackageNotFoundError:
        return "unknown"
