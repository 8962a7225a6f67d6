"""Random factors as variance components: REML, with Satterthwaite's degrees of freedom.

The runs have covariance σ²V, where V = I + Σ γₖ ZₖZₖᵀ and Zₖ marks the groups of component k.
All that REML needs are cross-products of [Z X y] through V⁻¹, and Woodbury's identity gives
those from the plain cross-products, so a step costs nothing per run. As in R's lmerTest, the
df of an estimate with variance v is 2v² / Var(v), with Var(v) from the delta method and the
observed information of the variance parameters.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, sparse

from analysis.experiment import Experiment, numbered
from analysis.model import LeastSquares, Model, word_name
from analysis.results import VarianceComponent
from doe.errors import InputError
from doe.welch import FTest

MAX_RANDOM_EFFECTS = 1000
NEGLIGIBLE = 1e-7  # a smaller γ is at the boundary, zero
STEP = 1e-4


@dataclass(frozen=True, eq=False)
class Mixed:
    coefficients: np.ndarray
    covariance: np.ndarray
    slopes: np.ndarray  # (parameters, coefficients, coefficients): the covariance's derivatives
    uncertainty: np.ndarray  # the covariance of the parameters, which are log variances
    components: tuple[VarianceComponent, ...]

    def spread(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variance = ((rows @ self.covariance) * rows).sum(axis=1)
        return np.sqrt(variance), self._df(variance, ((rows @ self.slopes) * rows).sum(axis=2))

    def test(self, rows: np.ndarray) -> FTest:
        """Fai and Cornelius (1996): match the mean of a sum of independent squared t's."""
        rows = np.linalg.eigh(rows @ self.covariance @ rows.T)[1].T @ rows
        se, dfs = self.spread(rows)
        value = np.mean((rows @ self.coefficients / se) ** 2)
        if np.ptp(dfs) < 1e-6:
            df = dfs.mean()
        elif dfs.min() <= 2:
            df = 2.0
        else:
            expected = (dfs / (dfs - 2)).sum()
            df = 2 * expected / (expected - len(rows))
        return FTest(value, np.array(len(rows)), np.array(df))

    def new_run(self, row: np.ndarray, group: int | None) -> tuple[float, float]:
        variances = np.array([c.variance for c in self.components if c.variance > 0])
        total = variances.sum() + row @ self.covariance @ row
        slopes = np.append(variances[:-1], variances.sum()) + row @ self.slopes @ row
        return float(total), self._df(total, slopes[:, None]).item()

    def _df(self, variance: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return 2 * variance**2 / ((self.uncertainty @ slopes) * slopes).sum(axis=0)


def random_terms(experiment: Experiment, model: Model, order: int) -> dict[str, np.ndarray]:
    """Each component's grouping of the runs. One that is the residual, or a repeat, is skipped."""
    random, runs = experiment.random, len(experiment.y)
    factors = [experiment.settings[factor.name] for factor in model.factors]
    columns = {name: [random[name]] for name in random}
    for name, (column,) in columns.items():
        if not 1 < column.nunique() < runs:
            raise InputError(
                f"The random factor {name} needs two or more levels, shared by several runs; "
                f"it has {column.nunique()} in {runs} runs."
            )
    for a, b in itertools.combinations(random, 2) if order else ():
        columns[f"{a}:{b}"] = [random[a], random[b]]
    for name, word in itertools.product(random, model.words):
        if len(word) <= order:
            term = f"{name}:{word_name(word, model.factors)}"
            columns[term] = [random[name], *(factors[i] for i in word)]
    terms: dict[str, np.ndarray] = {}
    for name, parts in columns.items():
        groups = numbered(parts)
        repeat = any(g.max() == groups.max() == numbered([g, groups]).max() for g in terms.values())
        if groups.max() + 1 < runs and not repeat:
            terms[name] = groups
    return terms


@dataclass(frozen=True, eq=False)
class _Likelihood:
    cross: np.ndarray  # of [Z X y]
    component: np.ndarray  # of each column of Z
    residual_df: int

    def at(self, ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Cross-products through V⁻¹, the same with X swept out, and log|V| + log|XᵀV⁻¹X|."""
        q = len(self.component)
        scaled = self.cross[:q] * np.sqrt(ratios)[self.component, None]
        inner = linalg.cholesky(np.eye(q) + scaled[:, :q] * np.sqrt(ratios)[self.component])
        removed = linalg.solve_triangular(inner, scaled, trans="T")
        through = self.cross - removed.T @ removed
        fixed = linalg.cholesky(through[q:-1, q:-1])
        removed = linalg.solve_triangular(fixed, through[q:-1], trans="T")
        log_det = 2 * (np.log(np.diag(inner)).sum() + np.log(np.diag(fixed)).sum())
        return through, through - removed.T @ removed, log_det

    def deviance(self, ratios: np.ndarray, variance: float | None) -> tuple[float, np.ndarray]:
        """-2 log likelihood, and its gradient in the ratios and then in log σ².

        With no `variance`, σ² is at its best value for these ratios.
        """
        _, swept, log_det = self.at(ratios)
        q, sum_sq = len(self.component), swept[-1, -1]
        variance = variance or sum_sq / self.residual_df
        slopes = np.bincount(self.component, np.diag(swept)[:q] - swept[:q, -1] ** 2 / variance)
        value = log_det + self.residual_df * np.log(variance) + sum_sq / variance
        return value, np.append(slopes, self.residual_df - sum_sq / variance)

    def best_ratios(self) -> np.ndarray:
        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, slopes = self.deviance(np.expm1(point), None)
            return value, slopes[:-1] * np.exp(point)

        count = self.component.max() + 1
        searches = (
            optimize.minimize(
                objective,
                np.full(count, start),
                jac=True,
                method="L-BFGS-B",
                bounds=[(0, 20)] * count,
                options={"ftol": 1e-14, "gtol": 1e-8},
            )
            for start in (0.1, 2.0)
        )
        ratios = np.expm1(min(searches, key=lambda search: search.fun).x)
        return np.where(ratios < NEGLIGIBLE, 0, ratios)

    def information(self, ratios: np.ndarray, variance: float) -> np.ndarray:
        """Half the Hessian of the deviance in the logs of the positive ratios and of σ²."""
        best = np.append(ratios, variance)

        def gradient(step: np.ndarray) -> np.ndarray:
            point = best * np.exp(step)
            return (self.deviance(point[:-1], point[-1])[1] * np.append(point[:-1], 1))[best > 0]

        steps = STEP * np.eye(len(best))[best > 0]
        hessian = np.array([gradient(step) - gradient(-step) for step in steps]) / (2 * STEP)
        return (hessian + hessian.T) / 4


def mixed(fit: LeastSquares, y: np.ndarray, terms: dict[str, np.ndarray]) -> Mixed:
    sizes = [groups.max() + 1 for groups in terms.values()]
    q, runs = sum(sizes), np.arange(len(y))
    if q > MAX_RANDOM_EFFECTS:
        raise InputError(
            f"The model has {q:,} random effects, over the limit of {MAX_RANDOM_EFFECTS:,}. "
            "Use a lower --random-order."
        )

    def marks(groups: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(y)), (runs, groups)))

    # The residuals stand in for y: the same likelihood, with less cancellation.
    parts = [*map(marks, terms.values()), marks(fit.groups.of_run), fit.residuals(y)[:, None]]
    stacked = sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
    to_columns = sparse.block_diag([sparse.eye(q), fit.matrix, sparse.eye(1)], format="csr")
    cross = (to_columns.T @ (stacked.T @ stacked) @ to_columns).toarray()
    likelihood = _Likelihood(cross, np.repeat(np.arange(len(sizes)), sizes), fit.residual_df)

    _, swept, _ = likelihood.at(np.zeros(len(sizes)))
    for name, left in zip(
        terms, np.bincount(likelihood.component, np.diag(swept)[:q]), strict=True
    ):
        if left < 1e-8 * len(y):
            raise InputError(f"The random term {name} cannot be told apart from the fixed factors.")

    ratios = likelihood.best_ratios()
    through, swept, _ = likelihood.at(ratios)
    variance = swept[-1, -1] / fit.residual_df
    inverse = np.linalg.inv(through[q:-1, q:-1])
    loadings = np.split(inverse @ through[q:-1, :q], np.cumsum(sizes)[:-1], axis=1)
    slopes = [ratio * a @ a.T for ratio, a in zip(ratios, loadings, strict=True) if ratio > 0]
    variances = variance * np.append(ratios, 1)
    # Few runs can leave the likelihood flat in some direction, which then counts for nothing.
    curvatures, axes = np.linalg.eigh(likelihood.information(ratios, variance))
    curved = curvatures > NEGLIGIBLE**2
    return Mixed(
        coefficients=fit.coefficients + inverse @ through[q:-1, -1],
        covariance=variance * inverse,
        slopes=variance * np.array([*slopes, inverse]),
        uncertainty=(axes[:, curved] / curvatures[curved]) @ axes[:, curved].T,
        components=tuple(
            VarianceComponent(name, float(part), float(100 * part / variances.sum()))
            for name, part in zip([*terms, "residual"], variances, strict=True)
        ),
    )
