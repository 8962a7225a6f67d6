"""Marginal means, pairwise differences, and effects within the levels of another factor."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from analysis import tukey
from analysis.factors import Factor
from analysis.inference import Estimator, optional
from analysis.results import Difference, Estimate, Mean, Term

MAX_PAIRWISE_LEVELS = 30
MAX_INTERACTIONS = 3
MAX_SIMPLE_EFFECTS = 24


def many_level(estimator: Estimator) -> list[Factor]:
    model = estimator.model
    return [f for i, f in enumerate(model.factors) if f.df > 1 and (i,) in model.words]


def marginal_means(estimator: Estimator) -> tuple[Mean, ...]:
    return tuple(
        mean
        for factor in many_level(estimator)
        for mean in estimator.means([{factor.name: level} for level in factor.levels])
    )


def pairwise(estimator: Estimator) -> tuple[Difference, ...]:
    """Tukey's method within each factor; with per-cell variances this is Games and Howell's."""
    differences = []
    for factor in many_level(estimator):
        count = len(factor.levels)
        if count > MAX_PAIRWISE_LEVELS:
            continue
        rows = estimator.rows([{factor.name: level} for level in factor.levels])
        low, high = np.triu_indices(count, 1)
        raw = estimator.columns(rows[high] - rows[low])
        value, se, df = raw["estimate"], raw["se"], raw["df"]
        half = se * tukey.critical(count, df, estimator.confidence)
        rest = np.column_stack(
            [se, df, value - half, value + half, tukey.tail(value / se, count, df)]
        )
        differences += [
            Difference(
                factor.name,
                factor.levels[i],
                factor.levels[j],
                Estimate(float(estimate), *map(optional, others)),
            )
            for i, j, estimate, others in zip(low, high, value, rest, strict=True)
        ]
    return tuple(differences)


def simple_effects(estimator: Estimator, terms: Sequence[Term]) -> tuple[Difference, ...]:
    """For the largest two-factor interactions, each factor's effect at the other's levels."""
    factors = {factor.name: factor for factor in estimator.model.factors}
    differences = []
    for term in _large_interactions(terms):
        a, b = (factors[name] for name in term.factors)
        for factor, other in (a, b), (b, a):
            levels, held = (f.span or f.levels for f in (factor, other))
            if factor.df > other.df or (len(levels) - 1) * len(held) > MAX_SIMPLE_EFFECTS:
                continue
            for at, level in itertools.product(held, levels[1:]):
                ends = [{factor.name: end, other.name: at} for end in (levels[0], level)]
                (estimate,) = estimator.estimates(np.diff(estimator.rows(ends), axis=0))
                differences.append(
                    Difference(factor.name, levels[0], level, estimate, {other.name: at})
                )
    return tuple(differences)


def _large_interactions(terms: Sequence[Term]) -> list[Term]:
    """Those that survive Holm's correction and are at least a third of a parent's size."""
    mains = {t.factors[0]: t.sum_sq / t.df for t in terms if len(t.factors) == 1}
    large = [
        term
        for term in terms
        if term.kind == "factorial"
        and len(term.factors) == 2
        and term.survives_holm
        and set(term.factors) <= set(mains)
        # In a chain with another two-factor interaction, it is not known which one acts.
        and not any(alias.count(":") == 1 for alias in term.aliases)
        and 9 * term.sum_sq / term.df >= min(mains[name] for name in term.factors)
    ]
    return sorted(large, key=lambda term: -term.sum_sq)[:MAX_INTERACTIONS]
