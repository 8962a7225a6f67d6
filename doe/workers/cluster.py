"""Workers on a Dask cluster.

The coordinator places each run itself. Dask knows nothing of cards, and would put a run on every
thread of a machine that has one GPU.
"""

import contextlib
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.comm import get_address_host

from doe.errors import InputError
from doe.options import Options
from doe.trials.messages import Findings, Inquiry, Job, Outcome, Refusal, TrialSpec
from doe.workers import remote
from doe.workers.devices import Place, find_places

CONNECT_SECONDS = 10
SURVEY_SECONDS = 1
MOST_LOSSES = 3
LOST = (CancelledError, KilledWorker, TimeoutError)


@dataclass(frozen=True)
class _Node:
    """A Dask worker."""

    address: str
    places: list[Place]
    capacity: int


@dataclass(frozen=True)
class _Placed:
    job: Job
    address: str
    cards: tuple[str, ...]
    future: Future
    log_size: int


class ClusterPool:
    def __init__(
        self,
        spec: TrialSpec,
        options: Options,
        slurm: Mapping[str, Any] | None,
        study: Path,
        say: Callable[[str], None],
    ) -> None:
        self._spec, self._options, self._say = spec, options, say
        self._sitting = uuid.uuid4().hex
        self._nodes: dict[str, _Node] = {}
        self._placed: list[_Placed] = []
        self._homeless: deque[Job] = deque()  # their worker was lost
        self._losses: Counter[str] = Counter()
        self._news = threading.Event()
        self._surveyed, self._said_waiting = 0.0, False
        self._cluster, self._most_jobs = None, 0
        if slurm and not options.scheduler:
            from doe.workers.slurm import job_settings, start_cluster

            at_once = max(1, slurm["gpus"] // options.gpus_per_run) * (options.runs_per_gpu or 1)
            settings = job_settings(slurm, options.threads, at_once)
            self._cluster = start_cluster(settings, study.resolve() / "logs" / "slurm")
            self._most_jobs = slurm["jobs"]
        try:
            self._client = Client(
                options.scheduler or self._cluster, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {options.scheduler}: cannot connect: {error}") from None

    @property
    def slots(self) -> int:
        total = sum(node.capacity for node in self._nodes.values())
        return min(total, self._options.jobs or total)

    @property
    def summary(self) -> str:
        if self._cluster:
            return f"up to {self._most_jobs} Slurm jobs"
        return f"{len(self._nodes)} Dask worker{'s' * (len(self._nodes) != 1)}"

    @property
    def fractions(self) -> dict[str, float]:
        return {}

    def warm(self, runs: int) -> None:
        if self._cluster:
            # Adaptive, so that a job which reaches its walltime is replaced.
            jobs = max(1, min(runs, self._most_jobs))
            self._cluster.adapt(minimum_jobs=jobs, maximum_jobs=jobs)

    def inspect(self, inquiry: Inquiry) -> Findings:
        while True:
            self._survey()
            if not (node := next(iter(self._nodes.values()), None)):
                time.sleep(SURVEY_SECONDS / 4)
                continue
            future = self._submit(remote.inspect, node.address, node.places[0].cards, inquiry)
            while not future.done() and node.address in self._nodes:
                self._wait(SURVEY_SECONDS)
            with contextlib.suppress(*LOST):
                findings = future.result(CONNECT_SECONDS if future.done() else 0.01)
                if findings.cpu_only and node.places[0].cards:
                    raise Refusal("the workers' torch was built without CUDA. Add --device cpu.")
                return findings

    def has_room(self) -> bool:
        return not self._homeless and self._free_node() is not None

    def start(self, job: Job) -> None:
        node = self._free_node()
        assert node
        host = get_address_host(node.address)
        in_use = Counter(p.cards for p in self._placed if get_address_host(p.address) == host)
        cards = min((place.cards for place in node.places), key=in_use.__getitem__)
        log_size = _size(job.log)
        future = self._submit(remote.run, node.address, cards, job)
        self._placed.append(_Placed(job, node.address, cards, future, log_size))

    def collect(self, seconds: float) -> list[tuple[Job, Outcome]]:
        self._wait(seconds)
        ended = []
        for placed in list(self._placed):
            if placed.future.done() or placed.address not in self._nodes:
                self._placed.remove(placed)
                if outcome := self._outcome(placed):
                    ended.append((placed.job, outcome))
        while self._homeless and self._free_node():
            self.start(self._homeless.popleft())
        return ended

    def finish(self) -> None:
        futures = [self._submit_plain(remote.release, a, self._sitting) for a in self._nodes]
        for future in futures:
            with contextlib.suppress(*LOST):
                future.result(SURVEY_SECONDS * 2)

    def kill(self) -> None:
        """Closing the client cancels its tasks, and `remote.run` then ends their processes."""
        self._client.close()
        if self._cluster:
            self._cluster.close()

    def _wait(self, seconds: float) -> None:
        self._news.wait(seconds)
        self._news.clear()
        self._survey()

    def _survey(self) -> None:
        """Learn which workers have come and gone."""
        if time.monotonic() - self._surveyed < SURVEY_SECONDS:
            return
        try:
            threads = self._client.nthreads()
        except (OSError, AttributeError, CancelledError):  # a closed client has no scheduler
            raise InputError("The Dask scheduler has gone. Finished runs are kept.") from None
        self._surveyed = time.monotonic()
        self._nodes = {address: node for address, node in self._nodes.items() if address in threads}
        for address in threads.keys() - self._nodes.keys():
            with contextlib.suppress(OSError):  # it left again
                self._nodes[address] = self._meet(address, threads[address])
        if not self._nodes and not self._said_waiting:
            self._say("Waiting for workers to join the cluster.")
        self._said_waiting = not self._nodes

    def _meet(self, address: str, threads: int) -> _Node:
        options = self._options
        try:
            found = self._client.run(
                find_places, options.device, options.gpus_per_run, workers=[address]
            )
        except ModuleNotFoundError:
            raise InputError(f"the Dask worker {address} does not have doe installed.") from None
        places = found[address]
        if places[0].cards:
            return _Node(address, places, min(threads, len(places) * (options.runs_per_gpu or 1)))
        return _Node(address, places, max(1, threads // options.threads))

    def _free_node(self) -> _Node | None:
        if len(self._placed) >= self.slots:
            return None
        busy = Counter(placed.address for placed in self._placed)
        return min(self._nodes.values(), key=lambda node: busy[node.address] / node.capacity)

    def _submit(self, function: Any, address: str, cards: tuple[str, ...], request: Any) -> Future:
        future = self._submit_plain(function, address, self._sitting, self._spec, cards, request)
        future.add_done_callback(lambda _: self._news.set())
        return future

    def _submit_plain(self, function: Any, address: str, *arguments: Any) -> Future:
        return self._client.submit(function, *arguments, workers=[address], pure=False)

    def _outcome(self, placed: _Placed) -> Outcome | None:
        """None if the worker was lost, and the run is to be placed again."""
        job, future = placed.job, placed.future
        try:
            outcome, log = future.result(CONNECT_SECONDS if future.done() else 0.01)
        except LOST:
            future.cancel()
            self._losses[job.id] += 1
            if self._losses[job.id] == MOST_LOSSES:
                return Outcome(f"its Dask worker was lost {MOST_LOSSES} times")
            self._say(f"The Dask worker {placed.address} was lost; its run will start again.")
            self._nodes.pop(placed.address, None)
            self._homeless.append(job)
            return None
        except OSError as error:
            return Outcome(f"on its Dask worker: {error}")
        if _size(job.log) == placed.log_size:  # else the disk is shared, and the log is here
            with contextlib.suppress(OSError), job.log.open("ab") as file:
                file.write(log)
        return outcome


def _size(path: Path) -> int:
    try:
        with path.open("rb") as file:  # unlike stat, opening makes NFS look afresh
            return file.seek(0, 2)
    except FileNotFoundError:
        return 0
