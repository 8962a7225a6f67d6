"""The linear model: its columns, and its least-squares fit.

Runs that share a cell and a block have the same row of the model matrix. So the fit is a weighted
one on the means of such groups, which gives the coefficients of the fit on single runs at the
cost of one row per group.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from statsmodels.regression.linear_model import WLS

from analysis.factors import Factor
from analysis.options import resolve

Word = tuple[int, ...]  # a term, as positions among the factors; (i, i) is a square
Coded = Sequence[np.ndarray]  # for each factor, its (rows, df) columns


def word_columns(word: Word, coded: Coded) -> np.ndarray:
    """Every product of one column from each of the word's factors."""
    columns = coded[word[0]]
    for i in word[1:]:
        columns = (columns[:, :, None] * coded[i][:, None, :]).reshape(len(columns), -1)
    return columns


def word_df(word: Word, factors: Sequence[Factor]) -> int:
    return math.prod(factors[i].df for i in word)


def word_name(word: Word, factors: Sequence[Factor]) -> str:
    names = [factors[i].name for i in word]
    return f"{names[0]}^2" if len(set(word)) < len(word) else ":".join(names)


@dataclass(frozen=True, eq=False)
class Model:
    """Columns in order: the mean, each word's, curvature if any, then the blocks'."""

    factors: tuple[Factor, ...]
    words: tuple[Word, ...]
    curvature: bool
    block_df: int
    aliases: Mapping[Word, tuple[str, ...]]
    confounded: tuple[str, ...]  # with blocks

    @cached_property
    def slices(self) -> dict[Word, slice]:
        ends = itertools.accumulate((word_df(w, self.factors) for w in self.words), initial=1)
        return dict(
            zip(self.words, itertools.starmap(slice, itertools.pairwise(ends)), strict=True)
        )

    @property
    def width(self) -> int:
        words = sum(word_df(word, self.factors) for word in self.words)
        return 1 + words + self.curvature + self.block_df

    def matrix(self, coded: Coded, centre: np.ndarray | None = None) -> np.ndarray:
        """Rows for coded settings, averaged over blocks."""
        matrix = np.zeros((len(coded[0]), self.width))
        matrix[:, 0] = 1
        for word, columns in self.slices.items():
            matrix[:, columns] = word_columns(word, coded)
        if self.curvature and centre is not None:
            # 2, so that its effect (centre minus corners) is twice its coefficient like any other.
            matrix[:, -1 - self.block_df] = 2 * centre
        return matrix

    def rows(self, settings: pd.DataFrame) -> np.ndarray:
        """Rows for settings in natural units. A factor with no column is averaged over."""
        names = [factor.name for factor in self.factors]
        given = {resolve(str(name), names, "factor"): settings[name] for name in settings}
        return self.matrix(
            [
                f.code(given[f.name]) if f.name in given else np.zeros((len(settings), f.df))
                for f in self.factors
            ]
        )


@dataclass(frozen=True, eq=False)
class Groups:
    """The runs that share a row of the model matrix."""

    of_run: np.ndarray
    counts: np.ndarray
    first: np.ndarray  # one run of each group

    @classmethod
    def of(cls, numbers: np.ndarray) -> Groups:
        _, first, counts = np.unique(numbers, return_index=True, return_counts=True)
        return cls(numbers, counts, first)

    @cached_property
    def averaging(self) -> sparse.csr_array:
        """(runs, groups): `y @ averaging` gives the groups' means."""
        runs = np.arange(len(self.of_run))
        return sparse.csr_array((1 / self.counts[self.of_run], (runs, self.of_run)))

    def means(self, y: np.ndarray) -> np.ndarray:
        return y @ self.averaging

    def sums_of_squares(self, y: np.ndarray) -> np.ndarray:
        """Within each group, and exactly zero where its runs are identical."""
        shifted = y - y[..., self.first[self.of_run]]
        deviations = shifted - self.means(shifted)[..., self.of_run]
        return self.means(deviations**2) * self.counts


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """The fit. Its methods take any response, (..., runs), on the same design."""

    groups: Groups
    matrix: np.ndarray  # (groups, columns)
    coefficients: np.ndarray
    covariance: np.ndarray  # of the coefficients, at unit variance
    operator: np.ndarray  # (columns, groups): coefficients = operator @ means

    @property
    def residual_df(self) -> int:
        return len(self.groups.of_run) - self.matrix.shape[1]

    def solve(self, y: np.ndarray) -> np.ndarray:
        return self.groups.means(y) @ self.operator.T

    def residuals(self, y: np.ndarray) -> np.ndarray:
        y = y - y[..., :1]  # keeps the digits of a response with a large offset
        return y - (self.solve(y) @ self.matrix.T)[..., self.groups.of_run]

    @cached_property
    def leverage(self) -> np.ndarray:
        """Of each run."""
        of_group = np.einsum("gp,pg->g", self.matrix, self.operator) / self.groups.counts
        return of_group[self.groups.of_run]


def least_squares(matrix: np.ndarray, groups: Groups, y: np.ndarray) -> LeastSquares:
    offset = y.mean()
    fitted = WLS(groups.means(y - offset), matrix, weights=groups.counts, hasconst=True).fit("qr")
    coefficients = fitted.params + offset * np.eye(1, matrix.shape[1])[0]
    covariance = fitted.normalized_cov_params
    operator = covariance @ (matrix.T * groups.counts)
    return LeastSquares(groups, matrix, coefficients, covariance, operator)
