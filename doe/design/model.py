"""What a design file says, once checked."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Level = bool | int | float | str
Parameters = dict[str, Any]

RESERVED_COLUMNS = ("id", "role", "replicate", "block", "run_order", "seed", "status")
SUPPLIED = ("seed", "device", "out_dir", "progress")
SURFACES = ("central-composite", "box-behnken")
KINDS = ("full", "fraction", "plackett-burman", *SURFACES)
MAX_RUNS = 1_000_000


def in_powers_of_ten(value: object) -> str | None:
    """`1e8` for a float that would be a long run of zeros, else None."""
    if isinstance(value, float) and abs(value) >= 1e6 and float(f"{value:.2g}") == value:
        return re.sub(r"e\+0?", "e", f"{value:.2g}")
    return None


@dataclass(frozen=True)
class Factor:
    name: str
    levels: tuple[Level, ...]
    labels: tuple[str, ...]  # the levels as typed
    log: bool = False
    integer: bool = False
    conditions: Mapping[Level, Parameters] = field(default_factory=dict)

    @property
    def numeric(self) -> bool:
        return all(type(x) in (int, float) and x not in (math.inf, -math.inf) for x in self.levels)

    def label(self, level: Level) -> str:
        return self.labels[self.levels.index(level)] if level in self.levels else str(level)

    def parameters(self, level: Level) -> Parameters:
        """What the trial receives at a level."""
        return self.conditions.get(level, {self.name: level})

    @property
    def parameter_names(self) -> set[str]:
        return {name for level in self.levels for name in self.parameters(level)}


@dataclass(frozen=True)
class Layout:
    """The `design:` section: which of the possible settings are run."""

    kind: str = "full"
    runs: int = 0
    resolution: int = 0
    generators: Mapping[str, tuple[int, tuple[str, ...]]] = field(default_factory=dict)
    fold_over: tuple[str, ...] = ()
    centre_points: int = 0
    alpha: float | str = "face"
    blocks: int = 1  # per replicate
    blocked: bool = False


@dataclass(frozen=True)
class Controls:
    factors: Mapping[str, Factor]
    fixed: Parameters
    replicates: int | None  # None: as many as the design has
    relative: tuple[str, ...]


@dataclass(frozen=True)
class Tuning:
    grid: Mapping[str, Factor]
    metric: str
    minimise: bool
    replicates: int
    where: Mapping[str, list[Any]]
    fixed: Parameters


@dataclass(frozen=True)
class Display:
    label: str
    unit: str | None = None
    lower_is_better: bool | None = None


@dataclass(frozen=True)
class Command:
    """A program to run, and where its metrics are if not in the last JSON object it prints."""

    arguments: tuple[str, ...]
    metrics_file: str | None = None
    patterns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Design:
    trial: str  # the name that goes into run ids
    command: Command | None
    factors: Mapping[str, Factor]
    fixed: Parameters
    responses: tuple[str, ...]
    replicates: int
    seed: int
    seeds: str
    layout: Layout
    controls: Controls | None
    tuning: Tuning | None
    display: Mapping[str, Display]
    timeout: float | None
    slurm: Mapping[str, Any] | None
    folder: Path = field(compare=False)  # where the trial's file and a command's paths start
    text: str = field(compare=False, repr=False)
    origins: Mapping[str, str] = field(compare=False, repr=False)  # key or parameter: file:line

    @property
    def kind(self) -> str:
        return self.layout.kind

    @property
    def surface(self) -> bool:
        return self.kind in SURFACES

    @property
    def blocked(self) -> bool:
        return self.layout.blocked

    @property
    def ratios(self) -> dict[str, str]:
        """Each response that is relative to the controls, and the metric behind it."""
        relative = self.controls.relative if self.controls else ()
        return {f"{metric}_ratio": metric for metric in relative}

    def required_metrics(self, role: str) -> tuple[str, ...]:
        """The metrics without which a run has failed."""
        if self.tuning and role == "tuning":
            return (self.tuning.metric,)
        return tuple(dict.fromkeys(self.ratios.get(name, name) for name in self.responses))
