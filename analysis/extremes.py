"""The settings with the lowest and the highest fitted mean."""

from __future__ import annotations

from typing import Any

from analysis import surface
from analysis.error_choice import Choice
from analysis.inference import Estimator
from analysis.model import Groups


def extremes(choice: Choice, estimator: Estimator, cells: Groups) -> dict[str, Any]:
    """Fit's `lowest` and `highest`, among the cells run or else on a `surface`, given too."""
    experiment, model, groups = choice.experiment, choice.model, choice.fit.groups
    signs = {"lowest": 1, "highest": -1}
    if not any(factor.continuous for factor in model.factors):
        rows = choice.fit.matrix.copy()
        rows[:, model.width - model.block_df :] = 0
        fitted = rows @ estimator.coefficients
        places = {name: int((sign * fitted).argmin()) for name, sign in signs.items()}
        settings = experiment.settings.iloc[groups.first[list(places.values())]].to_dict("records")
        return {
            name: estimator.prediction(at, rows[group], group)
            for (name, group), at in zip(places.items(), settings, strict=True)
        }
    points = experiment.settings.iloc[cells.first]
    region = surface.Region.of(model.factors, points)
    others = [factor.name for factor in model.factors if not factor.continuous]
    choices = points[others].drop_duplicates().to_dict("records") or [{}]
    ends = {name: surface.extreme(estimator, region, choices, sign) for name, sign in signs.items()}
    downhill = experiment.response.lower_is_better
    best = ends["lowest" if downhill else "highest"].settings
    held = {} if downhill is None else {name: best[name] for name in others}
    return {**ends, "surface": surface.canonical(estimator, region, held, bool(downhill))}
