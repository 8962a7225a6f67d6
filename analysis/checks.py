"""Checks of what the intervals assume. One that the runs cannot support is not made."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special, stats

from analysis import scales
from analysis.experiment import Experiment, numbered
from analysis.model import Groups, LeastSquares
from analysis.results import Check, ErrorModel
from analysis.words import listed, number, settings_text

ALPHA = 0.01  # several checks are made on every fit, so each must be slow to cry out
MIN_DF = 5
SHAPIRO_LIMIT = 5000


def standardized(fit: LeastSquares, y: np.ndarray) -> np.ndarray:
    """Residuals over their own standard deviation; NaN where the model must fit a run exactly."""
    residuals, room = fit.residuals(y), 1 - fit.leverage
    variance = (residuals**2).sum() / max(fit.residual_df, 1)
    return residuals / np.sqrt(np.where((room > 1e-8) & (variance > 0), variance * room, np.nan))


def residual_checks(
    experiment: Experiment, fit: LeastSquares, errors: ErrorModel, can_transform: bool
) -> list[Check]:
    if fit.residual_df < MIN_DF:
        return []
    scores = standardized(fit, experiment.y)
    variance = _variance(experiment, fit, errors)
    even = variance is None or variance.passed
    checks = [
        variance,
        _outliers(experiment, scores, fit.residual_df, even),
        _normality(scores) if even else None,  # unequal variances alone give heavy tails
        _drift(experiment, fit),
        _scale(experiment.y, fit) if can_transform else None,
    ]
    return [check for check in checks if check]


def _at(experiment: Experiment, run: int) -> str:
    return settings_text(experiment.settings.iloc[[run]].to_dict("records")[0])


def _variance(experiment: Experiment, fit: LeastSquares, errors: ErrorModel) -> Check | None:
    """Bartlett's test. Levene's cannot reject with three runs in a cell."""
    cells = Groups.of(experiment.cell())
    sums = cells.sums_of_squares(fit.residuals(experiment.y))
    used = sums > 1e-20 * sums.sum()
    if used.sum() < 2:
        return None
    dfs = cells.counts[used] - 1
    variances, pooled = sums[used] / dfs, sums.sum() / dfs.sum()
    correction = 1 + ((1 / dfs).sum() - 1 / dfs.sum()) / (3 * (len(dfs) - 1))
    p = float(special.chdtrc(len(dfs) - 1, max(dfs @ np.log(pooled / variances), 0) / correction))
    if p >= ALPHA:
        return Check("variance", True, "No sign that some cells are noisier than others.", p)
    advice = {
        "unequal": "The intervals allow for this.",
        "paired": "The intervals allow for this.",
    }.get(errors, "Pooled intervals assume that it does not, and may be too narrow.")
    spreads = np.sqrt(variances)
    message = (
        f"Noise differs between cells: the standard deviation runs from {number(spreads.min())} "
        f"to {number(spreads.max())}, the largest at "
        f"{_at(experiment, cells.first[used][spreads.argmax()])}. {advice}"
    )
    return Check("variance", False, message, p)


def _outliers(experiment: Experiment, scores: np.ndarray, df: int, even: bool) -> Check:
    """Each run against the fit without it, with Bonferroni's correction."""
    with np.errstate(divide="ignore"):
        t = np.abs(scores) * np.sqrt((df - 1) / np.maximum(df - scores**2, 0))
    p = np.nan_to_num(2 * special.stdtr(df - 1, -t) * np.isfinite(scores).sum(), nan=1).clip(max=1)
    far = [run for run in np.argsort(p) if p[run] < ALPHA]
    if not far:
        return Check("outliers", True, "No run is an outlier.", float(p.min()))
    index, labels = experiment.settings.index, experiment.labels
    names = [
        f"run {labels['id'].iloc[run]}" if "id" in labels else f"{index.name or 'row'} {index[run]}"
        for run in far
    ]
    message = (
        f"Far from the fit: {listed(names, 4)} ({number(experiment.y[far[0]])} at "
        f"{_at(experiment, far[0])}{' is the furthest' if len(far) > 1 else ''}). "
        f"{'' if even else 'That cell may just be a noisy one. '}No run was removed."
    )
    return Check("outliers", False, message, float(p.min()))


def _normality(scores: np.ndarray) -> Check:
    scores = scores[np.isfinite(scores)]
    test = stats.shapiro if len(scores) <= SHAPIRO_LIMIT else stats.normaltest
    p = float(test(scores).pvalue)
    if p >= ALPHA:
        return Check("normality", True, "The residuals look normal.", p)
    message = (
        "The residuals are not normal, so prediction intervals, and with few runs the others "
        "too, are approximate."
    )
    return Check("normality", False, message, p)


def _drift(experiment: Experiment, fit: LeastSquares) -> Check | None:
    """The t test of run order as one more column of the model."""
    if "run_order" not in experiment.labels:
        return None
    order = pd.to_numeric(experiment.labels["run_order"], errors="coerce").to_numpy(dtype=float)
    if not np.isfinite(order).all():
        return None
    free, residuals, df = fit.residuals(order), fit.residuals(experiment.y), fit.residual_df - 1
    if np.abs(free).max() <= 1e-8 * np.ptp(order):
        return None
    slope = free @ residuals / (free @ free)
    se = np.sqrt(((residuals - slope * free) ** 2).sum() / df / (free @ free))
    p = float(2 * special.stdtr(df, -abs(slope) / se)) if se else 0.0
    if p >= ALPHA:
        return Check("drift", True, "No drift with run order.", p)
    message = (
        f"The response drifts with run order, by {number(slope * np.ptp(order))} from the first "
        "run to the last. Something changed while the study ran."
    )
    return Check("drift", False, message, p)


def _scale(y: np.ndarray, fit: LeastSquares) -> Check | None:
    """A scale is ruled out when its residual sum of squares is too far above the best one's."""
    if y.min() <= 0:
        return None
    profile = dict(zip(scales.POWERS, scales.box_cox_profile(y, fit), strict=True))
    power = min(profile, key=profile.__getitem__)
    sums = {"log": profile[0.0]}
    if (shares := scales.as_shares(y)) is not None:
        sums["logit"] = scales.logit_sum_sq(shares, y, fit)
    margin = 1 + special.fdtri(1, fit.residual_df, 1 - ALPHA) / fit.residual_df
    bound = margin * min(profile[power], *sums.values())
    if profile[1.0] <= bound:
        return Check("scale", True, "No other scale fits clearly better.")
    plain = [name for name, sum_sq in sums.items() if sum_sq <= bound]
    better = plain[0] if plain else "boxcox"
    message = (
        f"A {better if plain else 'power'} scale fits better (Box-Cox λ = {power:g}), and may "
        f"change which interactions matter: try --transform {better}."
    )
    return Check("scale", False, message)


def failures(experiment: Experiment) -> list[Check]:
    """Whether failed runs gather at one level or in one cell, by Fisher's exact test."""
    failed = experiment.failed.dropna()
    if failed.empty:
        return []
    runs = pd.concat([failed, experiment.settings], ignore_index=True)
    names = [factor.name for factor in experiment.factors if not factor.continuous]
    found = []
    for family in [[name] for name in names], [list(runs)]:
        tests = []
        for columns in family:
            group = numbered([runs[name] for name in columns])
            sizes = np.bincount(group)
            lost = np.bincount(group[: len(failed)], minlength=len(sizes))
            chances = stats.hypergeom.sf(lost - 1, len(runs), len(failed), sizes)
            first = Groups.of(group).first
            tests += [(*test, columns) for test in zip(chances, lost, sizes, first, strict=True)]
        if tests:
            chance, lost, size, run, columns = min(tests, key=lambda test: test[0])
            p = min(float(chance) * len(tests), 1)
            # A few failures cannot reach significance, even when all are in one place.
            gathered = (
                p < 0.05
                or (lost > 1 and lost == size)
                or (2 < lost == len(failed) and 2 * size <= len(runs))
            )
            found.append((not gathered, p, lost, size, runs[columns].iloc[[run]]))
    passed, p, lost, size, where = min(found, key=lambda test: test[:2])
    if passed:
        return [Check("failures", True, "Failed runs do not gather at one level.", p)]
    message = (
        f"Failures cluster at {settings_text(where.to_dict('records')[0])}: {lost} of its {size} "
        f"runs failed, against {len(failed) - lost} of the other {len(runs) - size}. The runs "
        "that survived may not be typical, which biases the effects."
    )
    return [Check("failures", False, message, p)]
