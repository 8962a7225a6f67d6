"""Which runs, terms and error model an experiment supports, and what to say about the choice."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis import terms
from analysis.experiment import Experiment, numbered
from analysis.model import Groups, LeastSquares, Model, least_squares, word_name
from analysis.options import Options
from analysis.results import ErrorModel
from analysis.words import counted, listed
from doe import lenth
from doe.errors import InputError


@dataclass(frozen=True, eq=False)
class Choice:
    experiment: Experiment
    model: Model
    fit: LeastSquares
    errors: ErrorModel


def choose(experiment: Experiment, options: Options) -> Choice:
    experiment = _settle_pairing(experiment, options)
    groups, points = _points(experiment)
    model, notes = terms.choose(experiment.factors, points, options)
    fit = least_squares(points.matrix(model), groups, experiment.y)
    unreplicated = experiment.cell().max() + 1 == len(experiment.y)
    chosen_model = bool(options.order or options.terms)

    lenth_fits = unreplicated and not options.random and _suits_lenth(model, fit)
    if lenth_fits and not (fit.residual_df and (chosen_model or options.errors == "pooled")):
        errors: ErrorModel = "lenth"
    else:
        if fit.residual_df == 0 and not chosen_model and (lower := _without_top_order(model)):
            top = [word_name(w, model.factors) for w in model.words if w not in lower.words]
            notes.append(
                f"With no replicates, the error is the highest interaction: {listed(top)}."
            )
            model, fit = lower, least_squares(points.matrix(lower), groups, experiment.y)
        errors = _error_model(experiment, fit, options)
    if unreplicated and errors == "pooled":
        notes.append(
            "No cell is replicated, so the error is what the model leaves out. It is not seed "
            "noise, and real interactions inflate it."
        )
    first = _fall_back(experiment, errors, options, notes)
    experiment = replace(
        experiment, warnings=(*first, *experiment.warnings), notes=(*experiment.notes, *notes)
    )
    return Choice(experiment, model, fit, errors)


def with_seeds_as_blocks(choice: Choice) -> LeastSquares:
    """The same model with a block for each seed, whose residuals are free of what seeds share."""
    experiment = _seeds_as_blocks(choice.experiment)
    groups, points = _points(experiment)
    model = replace(choice.model, block_df=points.blocks.shape[1])
    return least_squares(points.matrix(model), groups, experiment.y)


def _points(experiment: Experiment) -> tuple[Groups, terms.Points]:
    block = np.zeros(len(experiment.y), dtype=int)
    if experiment.block is not None:
        block = numbered([experiment.block])
    groups = Groups.of(numbered([experiment.cell(), block]))
    terms.refuse_large(len(groups.counts), block.max() + 1)
    settings, count = experiment.settings.iloc[groups.first], block.max()
    return groups, terms.Points(
        [factor.code(settings[factor.name]) for factor in experiment.factors],
        experiment.centre[groups.first],
        np.vstack([-np.ones(count), np.eye(count)])[block[groups.first]],
    )


def _seeds_as_blocks(experiment: Experiment) -> Experiment:
    columns = [column for column in (experiment.paired, experiment.block) if column is not None]
    block = pd.Series(numbered(columns), columns[0].index, name=columns[-1].name)
    return replace(experiment, block=block, paired=None)


def _settle_pairing(experiment: Experiment, options: Options) -> Experiment:
    """Contrasts within a seed need all of its cells. Failing two such seeds, seeds are blocks."""
    if experiment.paired is None:
        return experiment
    seed, cell = numbered([experiment.paired]), experiment.cell()
    if seed.max() == 0:
        return replace(experiment, paired=None)
    if seed.max() + 1 == len(seed):
        raise InputError(f"No two runs share a {experiment.paired.name}, so none are paired.")
    if options.errors == "pooled":
        return _seeds_as_blocks(experiment)
    terms.refuse_large(cell.max() + 1, seed.max() + 1)
    counts = pd.crosstab(seed, cell).to_numpy()
    whole = (counts == counts.max(axis=0)).all(axis=1)
    if whole.all():
        return experiment
    if whole.sum() < 2:
        warning = (
            "Errors fall back to pooled, with seeds as blocks, since fewer than two seeds have "
            "every cell. Intervals are too narrow if seeds interact with a factor."
        )
        return replace(_seeds_as_blocks(experiment), warnings=(warning, *experiment.warnings))
    warning = (
        f"Paired contrasts use the {whole.sum()} seeds that have every cell, and leave out "
        f"{counted((~whole[seed]).sum(), 'finished run')} of the others."
    )
    return replace(experiment.only(whole[seed]), warnings=(*experiment.warnings, warning))


def _suits_lenth(model: Model, fit: LeastSquares) -> bool:
    """Lenth's method needs independent effects of equal precision."""
    count = len(model.words)
    if count < lenth.MIN_EFFECTS or model.curvature or not all(f.two_level for f in model.factors):
        return False
    covariance = fit.covariance[1 : count + 1, 1 : count + 1]
    return np.allclose(covariance / covariance[0, 0], np.eye(count))


def _without_top_order(model: Model) -> Model | None:
    top = max(map(len, model.words))
    if top == 1 or any(factor.continuous for factor in model.factors):
        return None
    return replace(model, words=tuple(word for word in model.words if len(word) < top))


def _error_model(experiment: Experiment, fit: LeastSquares, options: Options) -> ErrorModel:
    if fit.residual_df == 0:
        return "none"
    if options.random:
        return "mixed"
    if experiment.paired is not None:
        return "paired"
    wanted = options.errors or ("pooled" if experiment.left_out else "unequal")
    return wanted if fit.groups.counts.min() > 1 else "pooled"


def _fall_back(
    experiment: Experiment, errors: ErrorModel, options: Options, notes: list[str]
) -> list[str]:
    """What to say first when the error model is not the one asked for, or not the usual one."""
    if errors == "none":
        return ["No runs are left over to estimate the error, so there are no intervals or tests."]
    if errors == "lenth" and options.errors:
        return [f"Errors are by Lenth's method: {options.errors} ones need replicates."]
    if errors != "pooled" or options.errors == "pooled" or experiment.left_out:
        return []
    counts = np.bincount(experiment.cell()[~experiment.centre])
    single = (counts == 1).sum()
    if experiment.block is not None and not options.errors:
        notes.append("Errors are pooled, since no cell's own variance can be had within a block.")
        return []
    lost = len(experiment.failed) or experiment.n_missing
    surface = any(factor.continuous for factor in experiment.factors)
    if not options.errors and not lost and (counts.max() == 1 or surface):
        return []
    cause = "failed or missing runs leave" if lost else "there are"
    why = (
        f"{cause} {counted(single, 'cell')} with one run" if single else "a variance needs two runs"
    )
    return [
        f"Errors fall back to pooled, since {why}"
        f"{' in a block' if experiment.block is not None else ''}. Intervals may be too narrow "
        "if some cells are much noisier than others."
    ]
