"""The fitted object and its parts. Whatever does not apply is None."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from analysis.factors import Factor, Level

if TYPE_CHECKING:
    from analysis.inference import Estimator
    from doe.study import Study

ErrorModel = Literal["unequal", "pooled", "paired", "lenth", "mixed", "none"]


@dataclass(frozen=True)
class Estimate:
    """A number with its interval, and the p-value of the test that it is zero."""

    value: float
    se: float | None = None
    df: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Term:
    """A row of the effects table. Only a term of one degree of freedom has an effect."""

    name: str  # "router:ewc", "lr^2", "curvature", or the block column's name
    factors: tuple[str, ...]  # ("lr", "lr") for a square; empty for blocks and curvature
    kind: Literal["factorial", "quadratic", "curvature", "block"]
    df: int
    sum_sq: float
    percent_variance: float | None
    effect: float | None = None
    coefficient: float | None = None
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    f_value: float | None = None
    error_df: float | None = None
    p_value: float | None = None
    p_holm: float | None = None
    significant: bool | None = None  # by the raw p-value
    survives_holm: bool | None = None
    # The rest of the alias chain ("-A:B" when the sign is opposite). For the block row, the
    # terms that are confounded with blocks.
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """A share of the total sum of squares: the error row, or lack of fit."""

    df: int
    sum_sq: float
    percent_variance: float | None
    p_value: float | None = None


@dataclass(frozen=True)
class Cell:
    """What was observed at one combination of levels."""

    settings: Mapping[str, Level]
    n: int
    mean: float
    sd: float | None
    centre: bool = False  # a centre point of a two-level design


@dataclass(frozen=True)
class Mean:
    """The model's mean at `settings`, averaged with equal weights over the other factors."""

    settings: Mapping[str, Level]
    estimate: Estimate


@dataclass(frozen=True)
class Difference:
    """The mean at `high` minus the mean at `low`, with the factors in `at` held fixed."""

    factor: str
    low: Level
    high: Level
    estimate: Estimate
    at: Mapping[str, Level] = field(default_factory=dict)


@dataclass(frozen=True)
class Prediction:
    """The mean at `settings`, and the interval in which one new run there would fall."""

    settings: Mapping[str, Level]
    estimate: Estimate
    pi_low: float | None
    pi_high: float | None


@dataclass(frozen=True)
class Lenth:
    """Lenth's pseudo standard error, margin of error and simultaneous margin (effect scale)."""

    pse: float
    me: float
    sme: float
    df: float


@dataclass(frozen=True)
class Surface:
    """The canonical analysis of a second-order fit. Settings are in natural units."""

    kind: Literal["maximum", "minimum", "saddle", "ridge"]
    stationary: Mean | None
    inside: bool  # whether the stationary point lies within the region that was run
    eigenvalues: tuple[float, ...]
    steepest_ascent: Mapping[str, float]  # unit vector at the centre, in coded units
    path: tuple[Mean, ...]  # steps along it; downhill when lower is better


@dataclass(frozen=True)
class VarianceComponent:
    name: str  # "split", "split:router" or "residual"
    variance: float
    percent: float


@dataclass(frozen=True)
class Check:
    name: Literal["variance", "outliers", "normality", "drift", "scale", "failures"]
    passed: bool
    message: str
    p_value: float | None = None


@dataclass(frozen=True)
class Response:
    name: str
    label: str
    unit: str | None = None  # None when the scale is transformed or relative
    lower_is_better: bool | None = None
    # The scale of every number in the fit, when it is not the response as measured:
    # "log", "logit", "Box-Cox (λ = 0.2)" or "ratio to controls".
    scale: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """All that is known about one response of one study."""

    name: str
    response: Response
    factors: tuple[Factor, ...]
    fixed: Mapping[str, Any]
    design: str  # in words: "2^4 full factorial, 3 replicates"
    confidence: float
    errors: ErrorModel
    r_squared: float | None
    mean: Estimate
    terms: tuple[Term, ...]
    error: Source
    cells: tuple[Cell, ...]
    # One row per run used. `settings` has a column per factor. `runs` has observed, fitted,
    # residual, standardized (NaN where undefined) and cell (a position in `cells`), then id,
    # replicate and run_order where the table has them. Both keep the input table's index.
    settings: pd.DataFrame
    runs: pd.DataFrame
    estimator: Estimator
    n_failed: int = 0
    n_missing: int = 0
    lack_of_fit: Source | None = None
    lenth: Lenth | None = None
    surface: Surface | None = None
    components: tuple[VarianceComponent, ...] = ()
    control_mean: Estimate | None = None  # as measured
    means: tuple[Mean, ...] = ()  # marginal means of each factor of three or more levels
    pairwise: tuple[Difference, ...] = ()  # their differences, Tukey-adjusted
    simple_effects: tuple[Difference, ...] = ()  # where an interaction is large
    lowest: Prediction | None = None
    highest: Prediction | None = None
    checks: tuple[Check, ...] = ()
    warnings: tuple[str, ...] = ()  # to be read before the table
    notes: tuple[str, ...] = ()
    summary: tuple[str, ...] = ()  # plain sentences on what matters
    error_model: str = ""  # in words: "per-cell variances with Satterthwaite degrees of freedom"
    study: Study | None = None

    @property
    def n_runs(self) -> int:
        return len(self.runs)

    @property
    def best(self) -> Prediction | None:
        """The best settings, when the response has a known direction."""
        if self.response.lower_is_better is None:
            return None
        return self.lowest if self.response.lower_is_better else self.highest

    @property
    def footer(self) -> str:
        scale = f"Scale: {self.response.scale}." if self.response.scale else "Scale: as measured."
        level = "" if self.errors == "none" else f" {100 * self.confidence:g}% intervals."
        return f"Errors: {self.error_model}. {scale}{level}"

    def factor(self, name: str) -> Factor:
        return {factor.name: factor for factor in self.factors}[name]

    def term(self, name: str) -> Term:
        return {term.name: term for term in self.terms}[name]

    def predict(self, settings: pd.DataFrame) -> pd.DataFrame:
        """The model's mean at each row: columns estimate, se, df, ci_low and ci_high.

        A factor with no column is averaged over (a continuous one is held at its centre). A
        numeric factor of two levels, or a continuous one, takes any number.
        """
        table = self.estimator.table(self.estimator.model.rows(settings))
        return table.drop(columns="p_value").set_axis(settings.index)

    def marginal_means(self, *factors: str) -> tuple[Mean, ...]:
        """The mean at every combination of the levels of `factors`, the last varying fastest."""
        grid = itertools.product(*(self.factor(name).levels for name in factors))
        return self.estimator.means([dict(zip(factors, row, strict=True)) for row in grid])

    def to_frame(self) -> pd.DataFrame:
        """The effects table, indexed by term."""
        return pd.DataFrame(map(vars, self.terms)).set_index("name").fillna(np.nan)

    def __repr__(self) -> str:
        from analysis.report.tables import render

        return render([self], "text")

    def _repr_html_(self) -> str:
        from analysis.report.tables import render_html

        return render_html(self)
