"""The studentized range distribution, for many values at once.

scipy's takes a tenth of a second for each quantile, and under unequal variances every pair of
levels has its own degrees of freedom. Here the range's tail is tabulated once for a number of
levels, and then averaged over the χ distribution of the standard error by the trapezoid rule in
its logarithm, which converges geometrically.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy import interpolate, special

WIDEST = 20.0
NODES = np.linspace(0, 1, 600)


@cache
def _log_range_tail(levels: int) -> interpolate.CubicSpline:
    """log P(the range of `levels` standard normals exceeds w)."""
    widths, top = np.linspace(0, WIDEST, 1001)[:, None], np.linspace(-8, 18, 261)
    below = special.ndtr(top)
    density = levels * below ** (levels - 1) * np.exp(-(top**2) / 2)
    with np.errstate(divide="ignore"):
        escapes = -np.expm1((levels - 1) * np.log1p(-special.ndtr(top - widths) / below))
    return interpolate.CubicSpline(widths[:, 0], np.log(escapes @ density / density.sum()))


def tail(t: np.ndarray, levels: int, df: np.ndarray) -> np.ndarray:
    """The chance that the largest |t| among all pairs of `levels` means exceeds `t`."""
    df = df[:, None]
    low, high = -(30 / df + 6 / np.sqrt(df)), np.minimum(6 / np.sqrt(df), 2.5)
    log_se = low + (high - low) * NODES
    weights = np.exp(df * (log_se - np.expm1(2 * log_se) / 2))
    widths = np.minimum(np.sqrt(2) * np.abs(t)[:, None] * np.exp(log_se), WIDEST)
    chance = (weights * np.exp(_log_range_tail(levels)(widths))).sum(axis=1) / weights.sum(axis=1)
    return np.minimum(chance, 1)


def critical(levels: int, df: np.ndarray, confidence: float) -> np.ndarray:
    """The |t| whose `tail` is 1 - confidence. It lies between the plain t's and Bonferroni's."""
    distinct, back = np.unique(df, return_inverse=True)
    alpha = 1 - confidence
    low = -special.stdtrit(distinct, alpha / 2)
    high = -special.stdtrit(distinct, alpha / (levels * (levels - 1)))
    for _ in range(36):
        middle = np.sqrt(low * high)
        short = tail(middle, levels, distinct) > alpha
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return high[back]
