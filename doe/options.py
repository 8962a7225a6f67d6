"""How to execute a study. None of this enters a run's identity."""

from dataclasses import dataclass
from typing import Literal

from doe.errors import InputError


@dataclass(frozen=True)
class Options:
    jobs: int | None = None
    threads: int = 1
    device: str = "auto"
    runs_per_gpu: int | None = None
    gpus_per_run: int = 1
    stale: Literal["keep", "redo"] | None = None
    shard: str | None = None  # "i/n"
    scheduler: str | None = None
    local: bool = False  # ignore the design's `slurm` section

    def __post_init__(self) -> None:
        for name in ("jobs", "threads", "runs_per_gpu", "gpus_per_run"):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, int) or value < 1):
                raise InputError(f"--{name.replace('_', '-')} must be 1 or more, not {value}.")
        if self.stale not in ("keep", "redo", None):
            raise InputError(f"stale must be 'keep' or 'redo', not {self.stale!r}.")
        self.share()

    def share(self) -> tuple[int, int]:
        """The shard's index and count. Shard n is shard 0, so arrays may count from 0 or 1."""
        index, _, count = (self.shard or "0/1").partition("/")
        if not (index.isdecimal() and count.isdecimal() and int(count) >= max(1, int(index))):
            raise InputError(f"--shard {self.shard}: expected i/n with i from 0 to n, such as 2/8.")
        return int(index) % int(count), int(count)
