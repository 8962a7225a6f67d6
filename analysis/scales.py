"""The scale of the response: transformed, or relative to the controls."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from analysis.model import LeastSquares
from doe import welch
from doe.errors import InputError

# Runs seldom fix a power more closely than this, and a round one is easier to report.
POWERS = np.union1d(np.arange(-10, 11) / 5, [-0.5, 0.5])


def transformed(y: np.ndarray, kind: str, name: str, fit: LeastSquares) -> tuple[np.ndarray, str]:
    """The response on another scale, and that scale's name."""
    if kind == "logit":
        shares = as_shares(y)
        if shares is None:
            raise InputError(
                f"A logit needs {name} strictly between 0 and 1, or 0 and 100 for percentages; "
                f"it runs from {y.min():g} to {y.max():g}."
            )
        return special.logit(shares), "logit"
    if y.min() <= 0:
        raise InputError(f"The {kind} transform needs {name} above 0; its least is {y.min():g}.")
    if kind == "log":
        return np.log(y), "log"
    if fit.residual_df == 0:
        raise InputError("Box-Cox needs residuals to choose its power: add replicates or --order.")
    power = POWERS[box_cox_profile(y, fit).argmin()]
    return special.boxcox(y, power), f"Box-Cox (λ = {power:g})"


def as_shares(y: np.ndarray) -> np.ndarray | None:
    """Proportions or percentages as proportions, or None if the response can be neither."""
    shares = y if y.max() <= 1 else y / 100
    return shares if shares.min() > 0 and shares.max() < 1 else None


def box_cox_profile(y: np.ndarray, fit: LeastSquares) -> np.ndarray:
    """The residual sum of squares at each of POWERS, scaled so that they can be compared."""
    middle = np.exp(np.log(y).mean())
    return np.array(
        [(fit.residuals(middle * special.boxcox(y / middle, p)) ** 2).sum() for p in POWERS]
    )


def logit_sum_sq(shares: np.ndarray, y: np.ndarray, fit: LeastSquares) -> float:
    """The residual sum of squares on the logit scale, comparable with the Box-Cox profile."""
    slope = np.exp(np.log(y * (1 - shares)).mean())
    return float((fit.residuals(slope * special.logit(shares)) ** 2).sum())


@dataclass(frozen=True)
class ControlMean:
    """The mean of the control cells' means. `se` is NaN when its noise cannot be estimated."""

    value: float
    se: float
    df: float


def control_mean(cells: tuple[np.ndarray, ...], pooled: bool) -> ControlMean:
    """Noise is measured within control cells, since their differences are by design."""
    value = float(np.mean([cell.mean() for cell in cells]))
    if value <= 0:
        raise InputError(f"A ratio needs the controls' mean to be above 0; it is {value:g}.")
    counts = np.array([len(cell) for cell in cells])
    sums = np.array([((cell - cell.mean()) ** 2).sum() for cell in cells])
    dfs = counts - 1
    if not dfs.any():
        return ControlMean(value, np.nan, np.nan)
    if pooled or not dfs.all() or not sums.any():
        variance = sums.sum() / dfs.sum() * (1 / counts).sum() / len(cells) ** 2
        return ControlMean(value, float(np.sqrt(variance)), float(dfs.sum()))
    se, df = welch.satterthwaite(np.full((1, len(cells)), 1 / len(cells)), sums / dfs / counts, dfs)
    return ControlMean(value, se.item(), df.item())
