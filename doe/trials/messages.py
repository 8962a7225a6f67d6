"""The values that pass between the coordinator and its workers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from doe.design.model import Command, Parameters


@dataclass(frozen=True)
class TrialSpec:
    """All that a worker needs to load the trial."""

    name: str
    command: Command | None
    folder: Path
    threads: int = 1
    keep_stale: bool = False
    pickled: bytes | None = None  # a function that has no file, as in a notebook
    fingerprint: str = ""  # of that function


@dataclass(frozen=True)
class Job:
    id: str
    parameters: Parameters
    seed: int
    required: tuple[str, ...]
    timeout: float | None
    study: Path

    @property
    def log(self) -> Path:
        return log_path(self.study, self.id)

    @property
    def out_dir(self) -> Path:
        return self.study / "work" / self.id


def log_path(study: Path, id: str) -> Path:
    return study / "logs" / f"{id}.log"


@dataclass(frozen=True)
class Outcome:
    """How a run ended. `fields` go into its record as they are."""

    error: str | None
    fields: dict[str, Any] = field(default_factory=dict)
    gpu_bytes: int | None = None  # the most that it held on a card, if known


@dataclass(frozen=True)
class Inquiry:
    """Before any run: does the trial accept these cells, and what do these files hash to now?"""

    cells: list[Parameters]
    files: list[str]


@dataclass(frozen=True)
class Findings:
    code: dict[str, str]
    costs: list[float] | None = None  # per cell, from the trial's `cost` attribute
    cpu_only: bool = False  # the trial imports a torch that was built without CUDA


class Refusal(Exception):
    """The trial cannot run this design. Its arguments: a message, and the parameter at fault."""


class RunFailure(Exception):
    """A run failed for a reason that needs no traceback."""
