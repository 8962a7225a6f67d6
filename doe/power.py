"""The power of the test that the analysis will really use for a factor's main effect.

The pooled F test and the paired t test follow a noncentral F. The tests under unequal variances
and Lenth's have estimated degrees of freedom or a trimmed error, so they are simulated, with a
fixed seed and the same draws for every effect size. Power is that of the raw p-value.

An effect is the mean at the high level minus that at the low level. With more levels it is the
gap between the first and the last, the others lying midway, which is the least favourable case.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import optimize, special

from doe import lenth, welch
from doe.aliases import is_regular

ErrorModel = Literal["unequal", "pooled", "paired", "lenth", "none"]
Curve = Callable[[float], float]

DRAWS = 20_000  # a standard error of 0.3 points at 80% power
CHUNKS = 20
MAX_REPLICATES = 1000


@dataclass(frozen=True, eq=False)
class Layout:
    """A planned study.

    `coded` is one replicate's (runs, factors), with -1/+1 for two-level factors. `sd` is the
    run-to-run standard deviation, one number or one per run; under paired seeds it leaves out
    what the cells of a replicate share. `blocks` is the number of blocks in a replicate.
    """

    coded: np.ndarray
    replicates: int
    sd: float | np.ndarray
    paired: bool = False
    blocks: int = 1
    surface: bool = False
    confidence: float = 0.95
    blocked: bool = False  # each replicate is a block, even if `blocks` is 1

    @property
    def total_blocks(self) -> int:
        return self.replicates * self.blocks if self.blocked or self.blocks > 1 else 1


def error_model(layout: Layout) -> ErrorModel:
    """The analysis's default for this layout."""
    cells, counts = np.unique(layout.coded, axis=0, return_counts=True)
    if layout.replicates > 1 and layout.paired:
        return "paired"
    if layout.replicates > 1 and layout.total_blocks == 1:
        return "unequal"
    if layout.replicates * counts.max() == 1 and (np.abs(cells) == 1).all():
        return "lenth" if _contrasts(layout) >= lenth.MIN_EFFECTS else "none"
    return "pooled" if _error_df(layout) > 0 else "none"


def power(layout: Layout, effect: float, factor: int = 0) -> float:
    """The chance that `effect` in column `factor` comes out significant."""
    return _curve(layout, factor)(abs(effect))


def detectable_effect(layout: Layout, factor: int = 0, target: float = 0.8) -> float:
    """The smallest effect that is found with probability `target`; inf if there is no test."""
    if error_model(layout) == "none":
        return np.inf
    curve, top = _curve(layout, factor), float(np.max(layout.sd))
    if top == 0 or curve(0) >= target:
        return 0.0
    while curve(top) < target:
        top *= 2
    return float(optimize.brentq(lambda e: curve(e) - target, 0, top, xtol=1e-6 * top))


def replicates_needed(
    layout: Layout, effect: float, factor: int = 0, target: float = 0.8
) -> int | None:
    """The fewest replicates that find `effect` with probability `target`; None if over 1000."""

    def enough(replicates: int) -> bool:
        return power(replace(layout, replicates=replicates), effect, factor) >= target

    low, high = 0, 1
    while not enough(high):
        if high == MAX_REPLICATES:
            return None
        low, high = high, min(2 * high, MAX_REPLICATES)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def observed_sd(values: np.ndarray, paired: bool = False) -> np.ndarray | None:
    """`Layout.sd` from the runs so far, (replicates, runs) with NaN where unfinished.

    A cell with fewer than two runs gets the pooled value. None if no cell has two.
    """
    values = np.asarray(values, dtype=float)
    scale = 1.0
    if paired:
        values = values[np.isfinite(values).all(axis=1)]
        values = values - values.mean(axis=1, keepdims=True)
        scale = values.shape[1] / (values.shape[1] - 1)
    dfs = np.isfinite(values).sum(axis=0) - 1
    known = dfs > 0
    if not known.any():
        return None
    variances = np.nanvar(values[:, known], axis=0, ddof=1)
    every = np.full(len(dfs), np.average(variances, weights=dfs[known]))
    every[known] = variances
    return np.sqrt(scale * every)


def _contrasts(layout: Layout) -> int:
    """How many effects an unreplicated two-level design gives to Lenth's method."""
    room = len(layout.coded) - layout.blocks
    return room if is_regular(layout.coded) else _columns_that_fit(layout.coded, room)


def _columns_that_fit(corners: np.ndarray, room: int) -> int:
    """The columns of a non-regular design's model: whole orders, while they are independent."""
    columns: list[np.ndarray] = []
    for order in range(1, corners.shape[1] + 1):
        words = itertools.combinations(corners.T, order)
        wider = columns + [np.prod(word, axis=0) for word in itertools.islice(words, room + 1)]
        if len(wider) > room or np.linalg.matrix_rank(np.array(wider)) < len(wider):
            break
        columns = wider
    return len(columns)


def _error_df(layout: Layout) -> int:
    cells = np.unique(layout.coded, axis=0)
    levels = np.array([len(np.unique(column)) for column in cells.T])
    runs = layout.replicates * len(layout.coded)
    if layout.surface:
        parameters = (len(levels) + 1) * (len(levels) + 2) // 2 - (levels == 2).sum()
    elif runs == len(cells):
        return int(np.prod(levels - 1)) if len(levels) > 1 else 0  # the highest interaction
    else:
        parameters = len(cells) - (layout.blocks - 1)  # less what blocks confound
    return int(runs - parameters - (layout.total_blocks - 1))


def _curve(layout: Layout, factor: int) -> Curve:
    """Power as a function of the effect's size."""
    model = error_model(layout)
    if model == "none":
        return lambda effect: 0.0
    cells, cell, counts = np.unique(layout.coded, axis=0, return_inverse=True, return_counts=True)
    run_variances = np.broadcast_to(np.square(layout.sd), len(layout.coded))
    counts, variances = (
        counts * layout.replicates,
        np.bincount(cell.ravel(), run_variances) / counts,
    )
    basis, shift = _hypothesis(cells, factor, layout.surface)
    alpha, rng = 1 - layout.confidence, np.random.default_rng(0)
    spread = np.sqrt(variances / counts)

    if model == "lenth":
        return _lenth_curve(_contrasts(layout), 4 * variances.mean() / len(cells), alpha)
    if model == "pooled" or (model == "paired" and len(basis) == 1):
        df = _error_df(layout) if model == "pooled" else layout.replicates - 1
        unit = (basis @ shift) @ np.linalg.solve((basis * spread**2) @ basis.T, basis @ shift)
        critical = special.fdtri(len(basis), df, 1 - alpha)
        # The distribution function is NaN far in the tail, where the power is 1.
        return lambda effect: float(
            1 - np.nan_to_num(special.ncfdtr(len(basis), df, unit * effect**2, critical))
        )

    # Both statistics are |noise + effect * signal|² over a divisor that the effect leaves alone.
    noises, bars = [], []
    root = np.linalg.qr((basis * spread).T, mode="r")
    for _ in range(CHUNKS):
        size = DRAWS // CHUNKS
        if model == "paired":
            draws = rng.normal(size=(size, layout.replicates, len(basis))) @ root
            draws *= np.sqrt(layout.replicates)
            noise, test = draws.mean(axis=1), welch.greenhouse_geisser(draws)
        else:
            noise = rng.normal(size=(size, len(basis))) @ root
            seen = spread**2 * rng.chisquare(counts - 1, (size, len(cells))) / (counts - 1)
            test = welch.brunner_dette_munk(basis, noise @ basis, seen, counts - 1)
        critical = special.fdtri(test.df, test.error_df, 1 - alpha)
        noises.append(noise)
        bars.append(critical * (noise**2).sum(axis=1) / test.value)
    noise, bar = np.concatenate(noises), np.concatenate(bars)
    return lambda effect: float(np.mean(((noise + effect * basis @ shift) ** 2).sum(axis=1) > bar))


def _hypothesis(cells: np.ndarray, factor: int, surface: bool) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal contrasts of cell means for a main effect, and the means at an effect of 1."""
    column = cells[:, factor].astype(float)
    levels = np.unique(column)
    has_centre = np.array_equal(levels, [-1, 0, 1]) and (column == 0).sum() < (column == 1).sum()
    if surface or has_centre:
        return column[None] / np.linalg.norm(column), column / 2
    indicators = (column == levels[:, None]).astype(float)
    shift = (indicators[-1] - indicators[0]) / 2
    indicators /= indicators.sum(axis=1, keepdims=True)
    return np.linalg.qr((indicators[1:] - indicators[0]).T)[0].T, shift


def _lenth_curve(effects: int, variance: float, alpha: float) -> Curve:
    """The power of Lenth's margin of error when one effect is real."""
    draws = min(DRAWS, 2_000_000 // effects)
    noise = np.random.default_rng(0).normal(0, np.sqrt(variance), (draws, effects))

    def curve(effect: float) -> float:
        seen = noise + effect * np.eye(1, effects)
        pse, df = lenth.pseudo_standard_error(seen)
        return float(np.mean(np.abs(seen[:, 0]) > welch.half_width(pse, np.array(df), 1 - alpha)))

    return curve
