"""Workers on this machine. A run goes to whichever place has room first, whatever its levels."""

import re
from collections import defaultdict, deque
from collections.abc import Callable
from multiprocessing.connection import wait

from joblib import cpu_count

from doe.logs import log_tail
from doe.options import Options
from doe.trials.messages import Findings, Inquiry, Job, Outcome, Refusal, TrialSpec
from doe.workers.devices import Place, Sharing, find_places
from doe.workers.process import Worker

OUT_OF_MEMORY = re.compile(r"out of memory|OutOfMemory|RESOURCE_EXHAUSTED|_ALLOC_FAILED", re.I)


class LocalPool:
    def __init__(self, spec: TrialSpec, options: Options, say: Callable[[str], None]) -> None:
        self._spec, self._options, self._say = spec, options, say
        self._workers: list[Worker] = []
        self._peak_bytes: int | None = None
        # Runs that ran out of memory on a shared card. It takes no others until they have ended.
        self._solo: dict[Place, deque[Job]] = defaultdict(deque)
        self._use(find_places(options.device, options.gpus_per_run))

    @property
    def slots(self) -> int:
        total = sum(self._sharing.capacity(place, self._peak_bytes) for place in self._places)
        return min(total, self._options.jobs or total)

    @property
    def summary(self) -> str:
        cards = sum(len(place.cards) for place in self._places)
        return f"{cards} GPU{'s' * (cards > 1)}" if cards else f"the CPU, {self.slots} at a time"

    @property
    def fractions(self) -> dict[str, float]:
        return {worker.job.id: worker.fraction for worker in self._workers if worker.job}

    def warm(self, runs: int) -> None:
        """Start workers now, so that they import the trial while the study is being planned."""
        for index in range(len(self._workers), max(1, min(runs, self.slots))):
            place = self._places[index % len(self._places)]
            self._workers.append(Worker(self._spec, place.cards, quiet=index > 0))

    def inspect(self, inquiry: Inquiry) -> Findings:
        for dead in [worker for worker in self._workers if not worker.alive]:
            self._remove(dead)
        self.warm(1)
        findings = self._workers[0].inspect(inquiry)
        if findings.cpu_only and self._places[0].cards:
            if self._options.device != "auto":
                raise Refusal("the trial's torch was built without CUDA, so it cannot use a GPU.")
            self._say("This machine has a GPU, but its torch was built without CUDA.")
            self.kill()
            self._use([Place()])
        return findings

    def has_room(self) -> bool:
        return self._free_place() is not None

    def start(self, job: Job) -> None:
        place = self._free_place()
        assert place
        self._start_at(place, job)

    def collect(self, seconds: float) -> list[tuple[Job, Outcome]]:
        """The runs that have ended, after waiting for news for at most this long."""
        busy = [worker for worker in self._workers if worker.job]
        wait([worker.connection for worker in busy], seconds)
        ended = []
        for worker in busy:
            job = worker.job
            assert job
            if (outcome := worker.collect()) and not self._retries(worker, job, outcome):
                ended.append((job, outcome))
        for place, jobs in self._solo.items():
            if jobs and not self._busy(place):
                for worker in self._at(place):  # even an idle one holds memory on the card
                    self._remove(worker)
                self._start_at(place, jobs[0])
        return ended

    def finish(self) -> None:
        for worker in self._workers:
            worker.dismiss()
        for worker in self._workers:
            worker.join()

    def kill(self) -> None:
        for worker in list(self._workers):
            self._remove(worker)

    def _use(self, places: list[Place]) -> None:
        options, cores = self._options, max(1, cpu_count() // self._options.threads)
        self._places = places
        self._sharing = Sharing(len(places), cores, options.jobs, options.runs_per_gpu)

    def _at(self, place: Place) -> list[Worker]:
        return [worker for worker in self._workers if worker.cards == place.cards]

    def _busy(self, place: Place) -> int:
        return sum(worker.job is not None for worker in self._at(place))

    def _free_place(self) -> Place | None:
        if sum(worker.job is not None for worker in self._workers) >= self.slots:
            return None
        free = [
            place
            for place in self._places
            if not self._solo[place]
            and self._busy(place) < self._sharing.capacity(place, self._peak_bytes)
        ]
        return min(free, key=self._busy, default=None)

    def _start_at(self, place: Place, job: Job) -> None:
        for worker in self._at(place):
            if not worker.job and worker.alive:
                return worker.start(job)
            if not worker.job:
                self._remove(worker)
        self._workers.append(Worker(self._spec, place.cards))
        return self._workers[-1].start(job)

    def _remove(self, worker: Worker) -> None:
        worker.kill()
        self._workers.remove(worker)

    def _retries(self, worker: Worker, job: Job, outcome: Outcome) -> bool:
        """Tidy up after a run. True if it is to be tried again with its card to itself."""
        place = next(place for place in self._places if place.cards == worker.cards)
        capacity = self._sharing.capacity(place, self._peak_bytes)
        solo = self._solo[place]
        was_alone = bool(solo) and solo[0] is job
        if was_alone:
            solo.popleft()
        shared = not was_alone and (capacity > 1 or len(self._at(place)) > 1)
        if outcome.gpu_bytes and not outcome.error:
            self._peak_bytes = max(self._peak_bytes or 0, outcome.gpu_bytes)
        # A failure can leave a CUDA context unusable.
        if not worker.alive or (place.cards and (outcome.error or len(self._at(place)) > capacity)):
            self._remove(worker)
        if not (outcome.error and place.cards and shared):
            return False
        if not OUT_OF_MEMORY.search(outcome.error + log_tail(job.log, 40)):
            return False
        self._say(f"Run {job.id} ran out of GPU memory; it will get the card to itself.")
        solo.append(job)
        return True
