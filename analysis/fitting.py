"""Fit one response: the steps from runs to the fitted object."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis import anova, checks, comparisons, error_choice, mixed, noise, scales, shapes
from analysis.error_choice import Choice
from analysis.experiment import Experiment, Runs, numbered, prepare
from analysis.extremes import extremes
from analysis.inference import Estimator, optional
from analysis.model import Groups, least_squares
from analysis.notes import error_model_text, notes_on
from analysis.options import Options
from analysis.results import Cell, Estimate, Fit, Lenth, Response, Source
from analysis.summary import summarise
from analysis.words import counted
from doe import lenth, welch
from doe.privacy import shareable_default

ROUNDING = 1e-13  # relative to the response's size


def fit_response(runs: Runs, response: Response, options: Options) -> Fit:
    choice = error_choice.choose(prepare(runs, response, options), options)
    choice, controls = _rescaled(choice, options)
    choice = _without_noise(choice)
    experiment, model, linear = choice.experiment, choice.model, choice.fit
    y, errors = experiment.y, choice.errors
    estimator = _estimator(choice, controls, options)

    total = float(((y - y.mean()) ** 2).sum()) if np.ptp(y) else 0.0
    residual = float((linear.residuals(y) ** 2).sum()) if linear.residual_df else 0.0
    block = "" if experiment.block is None else str(experiment.block.name)
    terms = anova.term_rows(estimator, linear, total, block, test_blocks=errors != "paired")
    (mean,) = estimator.estimates(np.eye(1, model.width))
    if controls and np.isnan(controls.se):
        mean = Estimate(mean.value)
    diagnostic = error_choice.with_seeds_as_blocks(choice) if errors == "paired" else linear
    found = checks.failures(experiment)
    if errors in ("unequal", "pooled", "paired"):
        found += checks.residual_checks(experiment, diagnostic, errors, not options.transform)
    cells = Groups.of(experiment.cell())
    fitted = (linear.matrix @ estimator.coefficients)[linear.groups.of_run]
    per_run = {
        "observed": y,
        "fitted": fitted,
        "residual": y - fitted,
        "standardized": np.nan
        if errors in ("none", "lenth")
        else checks.standardized(diagnostic, y),
        "cell": cells.of_run,
        **{name: column.to_numpy() for name, column in experiment.labels.items()},
    }
    fit = Fit(
        name=runs.name,
        response=experiment.response,
        factors=experiment.factors,
        fixed=shareable_default("", dict(runs.fixed)),
        design=_describe(experiment, cells),
        confidence=options.confidence,
        errors=errors,
        r_squared=1 - residual / total if total else None,
        mean=replace(mean, p_value=None),
        terms=terms,
        error=Source(linear.residual_df, residual, anova.percent(residual, total)),
        cells=_cells(experiment, cells),
        settings=experiment.settings,
        runs=pd.DataFrame(per_run, index=experiment.settings.index),
        estimator=estimator,
        n_failed=len(experiment.failed),
        n_missing=experiment.n_missing,
        lack_of_fit=anova.lack_of_fit(linear, y, total, errors),
        lenth=_lenth_margins(choice, options.confidence) if errors == "lenth" else None,
        components=estimator.noise.components if isinstance(estimator.noise, mixed.Mixed) else (),
        control_mean=_control_estimate(controls, options.confidence) if controls else None,
        means=comparisons.marginal_means(estimator),
        pairwise=comparisons.pairwise(estimator),
        simple_effects=comparisons.simple_effects(estimator, terms),
        checks=tuple(found),
        warnings=experiment.warnings,
        study=runs.study,
        **extremes(choice, estimator, cells),
    )
    notes = (*experiment.notes, *notes_on(fit))
    return replace(fit, notes=notes, summary=summarise(fit), error_model=error_model_text(fit))


def _rescaled(choice: Choice, options: Options) -> tuple[Choice, scales.ControlMean | None]:
    experiment, controls = choice.experiment, None
    notes = experiment.notes
    if options.transform:
        name = experiment.response.name
        y, scale = scales.transformed(experiment.y, options.transform, name, choice.fit)
        if experiment.controls:
            notes += ("The transform is of the metric itself, not of its ratio to the controls.",)
    elif experiment.controls:
        controls = scales.control_mean(experiment.controls, pooled=choice.errors == "pooled")
        y, scale = experiment.y / controls.value, "ratio to controls"
    else:
        return choice, None
    response = replace(experiment.response, unit=None, scale=scale)
    experiment = replace(experiment, y=y, response=response, notes=notes)
    fit = least_squares(choice.fit.matrix, choice.fit.groups, y)
    return replace(choice, experiment=experiment, fit=fit), controls


def _without_noise(choice: Choice) -> Choice:
    """Give up intervals and tests when the runs show no noise at all."""
    experiment, y = choice.experiment, choice.experiment.y
    cells, tiny = Groups.of(experiment.cell()), ROUNDING * np.abs(y).max()
    if np.ptp(y) == 0:
        cause = f"Every run gave the same {experiment.response.name}"
    elif cells.counts.max() > 1 and np.sqrt(cells.sums_of_squares(y).max()) <= tiny:
        cause = "The replicates of each cell are identical (is the seed ignored?)"
    elif choice.errors == "lenth":
        if _lenth_margins(choice, 0.95).pse > tiny:
            return choice
        cause = "Most effects are exactly zero"
    elif choice.errors != "none" and np.abs(choice.fit.residuals(y)).max() <= tiny:
        cause = "The model fits every run exactly"
    else:
        return choice
    warning = f"{cause}, so there is no estimate of noise, and no intervals or p-values."
    others = (w for w in experiment.warnings if not w.startswith("Errors "))
    return replace(
        choice, experiment=replace(experiment, warnings=(warning, *others)), errors="none"
    )


def _lenth_margins(choice: Choice, confidence: float) -> Lenth:
    effects = 2 * choice.fit.coefficients[1 : len(choice.model.words) + 1]
    pse, df = lenth.pseudo_standard_error(effects)
    levels = confidence, confidence ** (1 / len(effects))
    me, sme = (float(welch.half_width(pse, np.array(df), level)) for level in levels)
    return Lenth(float(pse), me, sme, df)


def _estimator(choice: Choice, controls: scales.ControlMean | None, options: Options) -> Estimator:
    experiment, fit, y = choice.experiment, choice.fit, choice.experiment.y
    coefficients = fit.coefficients
    source: noise.Noise | None = None
    if choice.errors == "unequal":
        source = noise.per_cell(fit, y)
    elif choice.errors == "pooled":
        source = noise.pooled(fit, y)
    elif choice.errors == "paired" and experiment.paired is not None:
        source = noise.paired(fit, y, numbered([experiment.paired]))
    elif choice.errors == "lenth":
        margins = _lenth_margins(choice, options.confidence)
        variance = np.array((margins.pse / 2) ** 2 / fit.covariance[1, 1])
        source = noise.Pooled(coefficients, fit.covariance, variance, margins.df)
    elif choice.errors == "mixed":
        terms = mixed.random_terms(experiment, choice.model, options.random_order)
        source = components = mixed.mixed(fit, y, terms)
        coefficients = components.coefficients
    relative = None
    if controls and controls.se > 0:
        relative = (controls.se / controls.value) ** 2, controls.df
    rounding = ROUNDING * np.ptp(y)
    return Estimator(choice.model, coefficients, source, options.confidence, rounding, relative)


def _control_estimate(controls: scales.ControlMean, confidence: float) -> Estimate:
    half = welch.half_width(np.array(controls.se), np.array(controls.df), confidence)
    rest = controls.se, controls.df, controls.value - half, controls.value + half
    return Estimate(controls.value, *map(optional, rest))


def _describe(experiment: Experiment, cells: Groups) -> str:
    corners = ~experiment.centre[cells.first]
    settings = experiment.settings.iloc[cells.first[corners]]
    parts = [shapes.describe(experiment.factors, settings, cells.counts[corners])]
    if experiment.centre.any():
        parts.append(counted(experiment.centre.sum(), "centre run"))
    if experiment.block is not None:
        parts.append(counted(experiment.block.nunique(), "block"))
    return ", ".join(parts)


def _cells(experiment: Experiment, cells: Groups) -> tuple[Cell, ...]:
    settings = experiment.settings.iloc[cells.first].to_dict("records")
    spreads = np.sqrt(cells.sums_of_squares(experiment.y) / np.maximum(cells.counts - 1, 1))
    columns = cells.counts, cells.means(experiment.y), spreads, experiment.centre[cells.first]
    return tuple(
        Cell(at, n, mean, sd if n > 1 else None, centre)
        for at, n, mean, sd, centre in zip(settings, *(c.tolist() for c in columns), strict=True)
    )
