"""The error models. Each gives the uncertainty of linear functions of the coefficients.

`rows` is (functions, coefficients). The constructors take a response of shape (..., runs) and
keep its leading axes, so a simulation runs this same code on all of its draws at once.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from analysis.model import LeastSquares
from doe import welch
from doe.welch import FTest


class Noise(Protocol):
    def spread(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The standard error and degrees of freedom of each row."""

    def test(self, rows: np.ndarray) -> FTest:
        """The test that all rows are zero."""

    def new_run(self, row: np.ndarray, group: int | None) -> tuple[float, float]:
        """Variance and degrees of freedom of one new run minus the estimate of its mean."""


@dataclass(frozen=True, eq=False)
class Pooled:
    """One variance for every run: the residual mean square, or Lenth's estimate."""

    coefficients: np.ndarray
    covariance: np.ndarray
    variance: np.ndarray
    df: float

    def spread(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        se = np.sqrt(self.variance[..., None] * ((rows @ self.covariance) * rows).sum(axis=1))
        return se, np.full(se.shape, float(self.df))

    def test(self, rows: np.ndarray) -> FTest:
        values = self.coefficients @ rows.T
        sum_sq = ((values @ np.linalg.inv(rows @ self.covariance @ rows.T)) * values).sum(axis=-1)
        return FTest(sum_sq / len(rows) / self.variance, np.array(len(rows)), np.array(self.df))

    def new_run(self, row: np.ndarray, group: int | None) -> tuple[float, float]:
        return float(self.variance * (1 + row @ self.covariance @ row)), self.df


def pooled(fit: LeastSquares, y: np.ndarray) -> Pooled:
    variance = np.asarray((fit.residuals(y) ** 2).sum(axis=-1) / fit.residual_df)
    return Pooled(fit.solve(y - y[..., :1]), fit.covariance, variance, fit.residual_df)


@dataclass(frozen=True, eq=False)
class PerCell:
    """Each cell has a variance of its own."""

    operator: np.ndarray
    means: np.ndarray
    variances: np.ndarray  # of single runs
    counts: np.ndarray

    def spread(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = rows @ self.operator
        return welch.satterthwaite(weights, self.variances / self.counts, self.counts - 1)

    def test(self, rows: np.ndarray) -> FTest:
        basis = np.linalg.qr((rows @ self.operator).T)[0].T
        of_means = self.variances / self.counts
        return welch.brunner_dette_munk(basis, self.means, of_means, self.counts - 1)

    def new_run(self, row: np.ndarray, group: int | None) -> tuple[float, float]:
        # The run has its cell's variance, or the cells' average at a setting that was not run.
        cells = len(self.counts)
        own = np.full(cells, 1 / cells) if group is None else np.eye(1, cells, group)[0]
        weights = np.sqrt((row @ self.operator) ** 2 / self.counts + own)
        se, df = welch.satterthwaite(weights[None], self.variances, self.counts - 1)
        return se.item() ** 2, df.item()


def per_cell(fit: LeastSquares, y: np.ndarray) -> PerCell:
    groups = fit.groups
    variances = groups.sums_of_squares(y) / (groups.counts - 1)
    return PerCell(fit.operator, groups.means(y - y[..., :1]), variances, groups.counts)


@dataclass(frozen=True, eq=False)
class Paired:
    """Each seed gives the coefficients once, and the error is how much they vary over seeds.

    That holds whatever the runs of one seed have in common, interactions with factors included.
    """

    by_seed: np.ndarray  # (..., seeds, coefficients)
    operator: np.ndarray

    def spread(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seeds = self.by_seed.shape[-2]
        se = (self.by_seed @ rows.T).std(axis=-2, ddof=1) / np.sqrt(seeds)
        return se, np.full(se.shape, seeds - 1.0)

    def test(self, rows: np.ndarray) -> FTest:
        triangle = np.linalg.qr((rows @ self.operator).T, mode="r")
        return welch.greenhouse_geisser(self.by_seed @ rows.T @ np.linalg.inv(triangle))

    def new_run(self, row: np.ndarray, group: int | None) -> tuple[float, float]:
        seeds = len(self.by_seed)
        return float((self.by_seed @ row).var(ddof=1) * (1 + 1 / seeds)), seeds - 1


def paired(fit: LeastSquares, y: np.ndarray, seed: np.ndarray) -> Paired:
    """`seed` numbers each run's seed from 0, and every seed has the same cells."""
    seeds, residuals = seed.max() + 1, fit.residuals(y)
    departures = np.stack([fit.solve(residuals * (seed == s)) for s in range(seeds)], axis=-2)
    return Paired(fit.solve(y - y[..., :1])[..., None, :] + seeds * departures, fit.operator)
