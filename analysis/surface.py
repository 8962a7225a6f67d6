"""Canonical analysis of a second-order fit, and its optimum within the region that was run.

In coded units the fit is b₀ + bᵀx + xᵀBx. It is stationary at -B⁻¹b/2, and the signs of B's
eigenvalues say what kind of point that is. Where there are categorical factors too, it is the
surface at their best levels, or else averaged over them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import optimize

from analysis.factors import Factor, Level
from analysis.inference import Estimator
from analysis.results import Prediction, Surface

FLAT = 1e-8  # an eigenvalue this small against the slopes and the others is zero
PATH_STEPS = (0.0, 0.5, 1.0, 1.5, 2.0)


@dataclass(frozen=True, eq=False)
class Region:
    """Where runs were made: within each factor's range, and no further out than any run."""

    factors: list[Factor]
    points: np.ndarray

    @classmethod
    def of(cls, factors: tuple[Factor, ...], cells: pd.DataFrame) -> Region:
        continuous = [factor for factor in factors if factor.continuous]
        return cls(continuous, np.hstack([f.code(cells[f.name]) for f in continuous]))

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.points, axis=1).max())

    def contains(self, point: np.ndarray) -> bool:
        in_range = (self.points.min(axis=0) <= point) & (point <= self.points.max(axis=0))
        return bool(in_range.all() and np.linalg.norm(point) <= self.radius)

    def natural(self, point: np.ndarray, rounded: bool) -> dict[str, Level]:
        values = {f: f.natural(x) for f, x in zip(self.factors, point, strict=True)}
        return {
            f.name: (max(round(v), 1) if f.log else round(v)) if rounded and f.integer else v
            for f, v in values.items()
        }


def _quadratic(
    estimator: Estimator, region: Region, held: Mapping[str, Level]
) -> tuple[np.ndarray, np.ndarray]:
    """b and B, by differences, which are exact for a quadratic."""
    k = len(region.factors)
    unit = np.eye(k)
    points = np.vstack([np.zeros(k), unit, -unit, (unit[:, None] + unit).reshape(-1, k)])
    rows = estimator.rows([{**held, **region.natural(point, False)} for point in points])
    rise = (rows[1:] - rows[0]) @ estimator.coefficients
    up, down, both = rise[:k], rise[k : 2 * k], rise[2 * k :].reshape(k, k)
    return (up - down) / 2, (both - up[:, None] - up) / 2


def canonical(
    estimator: Estimator, region: Region, held: Mapping[str, Level], downhill: bool
) -> Surface:
    slopes, curves = _quadratic(estimator, region, held)
    eigenvalues = np.linalg.eigvalsh(curves)[::-1]
    flat = FLAT * max(np.abs(eigenvalues).max(), np.abs(slopes).max())
    kind: Literal["maximum", "minimum", "saddle", "ridge"] = "ridge"
    stationary, inside = None, False
    if np.abs(eigenvalues).min() > flat:
        kind = "maximum" if eigenvalues[0] < 0 else "minimum" if eigenvalues[-1] > 0 else "saddle"
        point = np.linalg.solve(curves, -slopes / 2)
        inside = region.contains(point)
        if np.abs(point).max() < 20:  # further out, a log-scaled setting would overflow
            (stationary,) = estimator.means([{**held, **region.natural(point, False)}])
    ascent = slopes / (np.linalg.norm(slopes) or 1)
    steps = [region.natural((-step if downhill else step) * ascent, True) for step in PATH_STEPS]
    return Surface(
        kind=kind,
        stationary=stationary,
        inside=inside,
        eigenvalues=tuple(np.where(np.abs(eigenvalues) > flat, eigenvalues, 0).tolist()),
        steepest_ascent={f.name: float(x) for f, x in zip(region.factors, ascent, strict=True)},
        path=estimator.means([{**held, **step} for step in steps]),
    )


def extreme(
    estimator: Estimator, region: Region, choices: list[dict[str, Level]], sign: int
) -> Prediction:
    """The settings in the region where sign × the response is least, over categorical choices."""
    candidates = []
    for held in choices:
        slopes, curves = _quadratic(estimator, region, held)
        point = _least(sign * slopes, sign * curves, region)
        candidates.append({**held, **region.natural(point, True)})
    rows = estimator.rows(candidates)
    best = int((sign * rows @ estimator.coefficients).argmin())
    settings = {factor.name: candidates[best][factor.name] for factor in estimator.model.factors}
    return estimator.prediction(settings, rows[best])


def _least(slopes: np.ndarray, curves: np.ndarray, region: Region) -> np.ndarray:
    scale = max(np.abs(slopes).max(), np.abs(curves).max()) or 1

    def height(x: np.ndarray) -> np.ndarray:
        return (x @ slopes + ((x @ curves) * x).sum(axis=-1)) / scale

    # A quadratic can have several local minima on the boundary, so start from several runs.
    starts = region.points[np.argsort(height(region.points))[:6]]
    radius = region.radius
    searches = (
        optimize.minimize(
            height,
            start,
            jac=lambda x: (slopes + 2 * curves @ x) / scale,
            method="SLSQP",
            bounds=optimize.Bounds(region.points.min(axis=0), region.points.max(axis=0)),
            constraints={
                "type": "ineq",
                "fun": lambda x: radius**2 - x @ x,
                "jac": lambda x: -2 * x,
            },
            tol=1e-14,
        )
        for start in starts
    )
    ends = (search.x for search in searches if search.x @ search.x <= radius**2 + 1e-6)
    return min([starts[0], *ends], key=lambda x: float(height(x)))
