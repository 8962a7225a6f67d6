"""The rows of the effects table: Type III sums of squares, effects and tests."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from analysis.inference import Estimator, optional
from analysis.model import LeastSquares, Model, word_name
from analysis.results import Source, Term
from doe import welch

MAX_LACK_OF_FIT_CELLS = 1100


def percent(sum_sq: float, total: float) -> float | None:
    return 100 * sum_sq / total if total > 0 else None


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)


def term_rows(
    estimator: Estimator, fit: LeastSquares, total: float, block: str, test_blocks: bool
) -> tuple[Term, ...]:
    model = estimator.model
    identity = np.eye(model.width)
    effects = estimator.estimates(2 * identity)
    terms = []
    for term, columns in _outline(model, block):
        part = fit.coefficients[columns]
        sum_sq = float(part @ np.linalg.solve(fit.covariance[columns, columns], part))
        term = replace(term, sum_sq=sum_sq, percent_variance=percent(sum_sq, total))
        if term.df == 1 and term.kind != "block":
            effect = effects[columns.start]
            term = replace(
                term,
                effect=effect.value,
                coefficient=effect.value / 2,
                se=effect.se,
                ci_low=effect.ci_low,
                ci_high=effect.ci_high,
                f_value=(effect.value / effect.se) ** 2 if effect.se else None,
                error_df=effect.df,
                p_value=effect.p_value,
            )
        elif (
            estimator.noise
            and any(effect.se for effect in effects[columns])
            and (test_blocks or term.kind != "block")
        ):
            test = estimator.noise.test(identity[columns])
            value, df, p = (optional(float(x)) for x in (test.value, test.error_df, test.p_value))
            term = replace(term, f_value=value, error_df=df, p_value=p)
        terms.append(term)
    return _judged(terms, 1 - estimator.confidence)


def _outline(model: Model, block: str) -> list[tuple[Term, slice]]:
    """Each term, as yet without numbers, and its columns."""
    outline = []
    for word, columns in model.slices.items():
        term = Term(
            name=word_name(word, model.factors),
            factors=tuple(model.factors[i].name for i in word),
            kind="factorial" if len(set(word)) == len(word) else "quadratic",
            df=columns.stop - columns.start,
            sum_sq=0,
            percent_variance=None,
            aliases=model.aliases[word],
        )
        outline.append((term, columns))
    end = model.width - model.block_df
    if model.curvature:
        outline.append((Term("curvature", (), "curvature", 1, 0, None), slice(end - 1, end)))
    if model.block_df:
        term = Term(block, (), "block", model.block_df, 0, None, aliases=model.confounded)
        outline.append((term, slice(end, model.width)))
    return outline


def _judged(terms: list[Term], alpha: float) -> tuple[Term, ...]:
    """Add verdicts. Holm's family is every tested term but the blocks."""
    family = [i for i, t in enumerate(terms) if t.p_value is not None and t.kind != "block"]
    for i, p in zip(family, holm(np.array([terms[i].p_value for i in family])), strict=True):
        terms[i] = replace(terms[i], p_holm=float(p), survives_holm=bool(p < alpha))
    return tuple(
        t if t.p_value is None else replace(t, significant=t.p_value < alpha) for t in terms
    )


def lack_of_fit(fit: LeastSquares, y: np.ndarray, total: float, errors: str) -> Source | None:
    """What the model misses of the groups' means, tested against the spread within groups."""
    groups = fit.groups
    df, pure_df = len(groups.counts) - fit.matrix.shape[1], len(y) - len(groups.counts)
    if df == 0 or pure_df == 0:
        return None
    missed = groups.means(fit.residuals(y))
    sum_sq, pure = float(groups.counts @ missed**2), groups.sums_of_squares(y)
    p = None
    if errors == "pooled" and pure.any():
        p = float(special.fdtrc(df, pure_df, sum_sq / df / (pure.sum() / pure_df)))
    elif errors == "unequal" and len(groups.counts) <= MAX_LACK_OF_FIT_CELLS:
        basis, dfs = linalg.null_space(fit.matrix.T).T, groups.counts - 1
        p = float(welch.brunner_dette_munk(basis, missed, pure / dfs / groups.counts, dfs).p_value)
    return Source(df, sum_sq, percent(sum_sq, total), p)
