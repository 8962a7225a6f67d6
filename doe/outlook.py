"""What a design can show, and what is left of its study: the facts behind `doe.plan`."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from doe import aliases, power
from doe.design.model import Design, Factor, Level
from doe.matrix.points import Point, decode, design_points
from doe.study import Study
from doe.timing import Durations

MOST_SETTINGS_FOR_POWER = 1024


@dataclass(frozen=True)
class Confounding:
    resolution: int | None  # None: no two terms are aliased
    chains: list[list[str]]  # of main effects and two-factor interactions
    partial: float  # the largest correlation of a main effect with such an interaction, below 1
    with_blocks: list[str]


@dataclass(frozen=True)
class Sensitivity:
    """For the main effects of the factors that have a given number of levels."""

    factors: list[str]
    error_model: str
    sd: float | None  # None: unknown, so effects are in standard deviations
    detectable: float
    power: float | None = None  # for the effect that was asked about
    replicates_needed: int | None = None


def seconds_left(study: Study) -> float | None:
    """One after another, the runs that are left or failed. None until a run has finished."""
    durations = Durations(study.records)
    todo = [durations.expected(r.series) for r in study.plan.runs if study.status(r) != "done"]
    return None if None in todo else sum(seconds or 0 for seconds in todo)


def confounding(design: Design) -> Confounding | None:
    """Read off the matrix, for a design that is built on a two-level cube."""
    two_level = all(len(factor.levels) == 2 for factor in design.factors.values())
    if not two_level or design.kind == "box-behnken":
        return None
    if design.kind == "full" and design.layout.blocks == 1:
        return Confounding(None, [], 0.0, [])
    points, names = design_points(design), list(design.factors)
    matrix, blocks = _coded(design, points), [point.block for point in points]
    regular = aliases.is_regular(matrix)
    return Confounding(
        resolution=aliases.resolution(matrix),
        chains=aliases.alias_chains(matrix, names),
        partial=0.0 if regular else aliases.largest_partial_alias(matrix),
        with_blocks=aliases.confounded_with_blocks(matrix, names, blocks),
    )


def sensitivity(
    study: Study,
    response: str,
    sd: float | None,
    effect: float | None,
    target: float,
    confidence: float,
) -> list[Sensitivity]:
    """Without `sd`, each setting's own is taken from the runs so far, if they are enough."""
    design = study.design
    points = design_points(design)
    if len(points) > MOST_SETTINGS_FOR_POWER:
        return []
    paired = design.seeds == "paired"
    spread = sd or power.observed_sd(_values(study, points, response), paired)
    layout = power.Layout(
        coded=_coded(design, points),
        replicates=design.replicates,
        sd=1.0 if spread is None or not np.any(spread) else spread,
        paired=paired,
        blocks=design.layout.blocks,
        blocked=design.blocked,
        surface=design.surface,
        confidence=confidence,
    )
    known = None if layout.sd is not spread else float(np.sqrt(np.mean(np.square(layout.sd))))
    groups: dict[int, list[int]] = {}
    for column, factor in enumerate(design.factors.values()):
        groups.setdefault(len(factor.levels), []).append(column)
    names = list(design.factors)
    return [
        Sensitivity(
            [names[column] for column in columns],
            power.error_model(layout),
            known,
            power.detectable_effect(layout, columns[0], target),
            power.power(layout, effect, columns[0]) if effect else None,
            power.replicates_needed(layout, effect, columns[0], target) if effect else None,
        )
        for columns in groups.values()
    ]


def _coded(design: Design, points: list[Point]) -> np.ndarray:
    factors = design.factors.values()
    return np.array([[_code(f, point.levels[f.name]) for f in factors] for point in points])


def _code(factor: Factor, level: Level) -> float:
    if level in factor.levels:
        return factor.levels.index(level) * 2 / (len(factor.levels) - 1) - 1
    scale = np.array([level, *factor.levels], dtype=float)
    value, low, high = np.log(scale) if factor.log else scale
    code = float(2 * (value - low) / (high - low) - 1)
    # The middle of an integer factor may have been rounded.
    return 0.0 if level == decode(factor, 0) else code


def _values(study: Study, points: list[Point], response: str) -> np.ndarray:
    """The response so far, as (replicates, points), with NaN where there is none."""
    names = list(study.design.factors)
    columns: dict[tuple[Level, ...], list[int]] = {}
    for index, point in enumerate(points):
        columns.setdefault(tuple(point.levels[name] for name in names), []).append(index)
    replicates = max((run.replicate for run in study.runs), default=1)
    values = np.full((replicates, len(points)), np.nan)
    filled: Counter[tuple[int, tuple[Level, ...]]] = Counter()
    for run, value in zip(study.runs, study.columns()[response], strict=True):
        if run.role in ("factorial", "centre") and value is not None:
            setting = tuple(run.levels[name] for name in names)
            values[run.replicate - 1, columns[setting][filled[run.replicate, setting]]] = value
            filled[run.replicate, setting] += 1
    return values
