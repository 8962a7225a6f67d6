"""From a table of runs to the rows, factors and response of one fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis import shapes
from analysis.factors import Factor, Level, level_text
from analysis.options import Options, resolve
from analysis.results import Response
from analysis.words import counted, listed
from doe.errors import InputError

if TYPE_CHECKING:
    from doe.study import Study

MAX_LEVELS = 200


@dataclass(frozen=True, eq=False)
class Runs:
    """A study or a table, with the part that each column plays. Control runs stand apart."""

    name: str
    table: pd.DataFrame
    finished: np.ndarray
    centre: np.ndarray  # the rows whose role says that they are centre points
    factors: tuple[Factor, ...]
    responses: tuple[Response, ...]
    labels: Mapping[str, str]  # id, replicate and run_order: the columns that hold them
    left_out: tuple[str, ...] = ()  # columns that are settings, and not among the factors
    block: str | None = None
    paired: str | None = None
    controls: tuple[pd.DataFrame, ...] = ()  # the finished runs of each control cell
    ratios: Mapping[str, str] = field(default_factory=dict)  # response -> the metric divided
    fixed: Mapping[str, Any] = field(default_factory=dict)
    n_missing: int = 0
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    study: Study | None = None


@dataclass(frozen=True, eq=False)
class Experiment:
    """The usable runs of one response. Arrays and frames have a row for each."""

    response: Response
    y: np.ndarray
    factors: tuple[Factor, ...]
    settings: pd.DataFrame
    centre: np.ndarray
    labels: pd.DataFrame
    block: pd.Series | None
    paired: pd.Series | None
    random: pd.DataFrame
    failed: pd.DataFrame  # the settings of the runs that gave no result
    n_missing: int
    controls: tuple[np.ndarray, ...]  # by control cell; empty unless the response is relative
    left_out: tuple[str, ...]  # settings that differ between rows of one cell
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def cell(self) -> np.ndarray:
        """Each run's cell, numbered in the order of the levels."""
        return numbered([factor.positions(self.settings[factor.name]) for factor in self.factors])

    def only(self, keep: np.ndarray) -> Experiment:
        return replace(
            self,
            y=self.y[keep],
            settings=self.settings[keep],
            centre=self.centre[keep],
            labels=self.labels[keep],
            block=None if self.block is None else self.block[keep],
            paired=None if self.paired is None else self.paired[keep],
            random=self.random[keep],
        )


def numbered(columns: Sequence[np.ndarray | pd.Series]) -> np.ndarray:
    """Number the distinct rows of `columns` from 0, whatever order the rows come in."""
    numbers = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        codes, values = pd.factorize(column, sort=True, use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(values) + codes, sort=True)[0]
    return numbers


def control_cells(rows: pd.DataFrame, settings: Sequence[str]) -> tuple[pd.DataFrame, ...]:
    """The control runs, grouped by their settings."""
    cell = numbered([np.zeros(len(rows)), *(rows[name] for name in settings)])
    return tuple(rows[cell == number] for number in np.unique(cell))


def prepare(runs: Runs, response: Response, options: Options) -> Experiment:
    table, warnings, notes = runs.table, list(runs.warnings), list(runs.notes)
    metric = runs.ratios.get(response.name, response.name)
    relative = options.relative or response.name in runs.ratios
    y = _numbers(table[metric], runs.finished)

    factors, chosen = _choose_levels(runs.factors, table, options.levels or {})
    if not chosen.all():
        notes.append(f"Left out: {counted((~chosen).sum(), 'run')} at levels not asked for.")
    used, failed = chosen & np.isfinite(y), chosen & ~np.isfinite(y)
    if runs.n_missing:
        warnings.append(
            f"The study is not finished: {runs.n_missing} of {len(table) + runs.n_missing} "
            "planned runs are missing."
        )
    if failed.any():
        warnings.append(
            f"Left out: {failed.sum()} of {counted(chosen.sum(), 'run')} that failed or gave "
            f"no {metric}."
        )
    if used.sum() < 2:
        raise InputError(
            " ".join([f"Too few runs to analyse: {used.sum()} with a {metric}.", *warnings])
        )

    rows = table[used]
    factors = _drop_unseen_levels(factors, rows, warnings)
    centre = runs.centre[used]
    factors, centre = shapes.interpret(factors, rows, centre, options.surface, runs.study is None)
    _refuse_unrepeated(factors, len(rows))
    names = [factor.name for factor in factors]
    if options.goal:
        response = replace(response, lower_is_better=options.goal == "min")
    experiment = Experiment(
        response=response,
        y=y[used],
        factors=factors,
        settings=rows[names],
        centre=centre,
        labels=pd.DataFrame({k: rows[v] for k, v in runs.labels.items()}, index=rows.index),
        block=rows[runs.block] if runs.block and rows[runs.block].nunique() > 1 else None,
        paired=rows[runs.paired] if runs.paired else None,
        random=rows[[resolve(name, table, "column") for name in options.random or ()]],
        failed=table.loc[failed, names],
        n_missing=runs.n_missing,
        controls=_control_values(runs.controls, metric) if relative else (),
        left_out=(),
        warnings=tuple(warnings),
        notes=tuple(notes),
    )
    return _name_left_out(experiment, rows[list(runs.left_out)])


def _numbers(values: pd.Series, finished: np.ndarray) -> np.ndarray:
    """The response, with NaN for a failed run. A word such as OOM is a failure; a typo is not."""
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    for row, value in values[np.isnan(numbers) & finished].items():
        if isinstance(value, str) and any(map(str.isdigit, value)) and not value.startswith("#"):
            where = f"{values.index.name or 'row'} {row}"
            raise InputError(f"{values.name} must be a number, but {where} has '{value}'.")
    return np.where(finished, numbers, np.nan)


def _choose_levels(
    factors: tuple[Factor, ...], table: pd.DataFrame, wanted: Mapping[str, Sequence[Level]]
) -> tuple[tuple[Factor, ...], np.ndarray]:
    by_name, chosen = {factor.name: factor for factor in factors}, np.ones(len(table), dtype=bool)
    for name, asked in wanted.items():
        factor = by_name[resolve(name, by_name, "factor")]
        levels = tuple(_find_level(factor, level) for level in asked)
        if len(set(levels)) < len(levels):
            raise InputError(f"A level of {factor.name} is given twice.")
        by_name[factor.name] = replace(factor, levels=levels)
        if len(levels) < len(factor.levels):
            chosen &= by_name[factor.name].positions(table[factor.name]) >= 0
    return tuple(by_name.values()), chosen


def _find_level(factor: Factor, asked: Level) -> Level:
    spellings = {level_text(level): level for level in factor.levels}
    for level in factor.levels:
        if isinstance(level, bool):
            spellings |= {str(level).lower(): level, "yes" if level else "no": level}
        elif level == asked or (not isinstance(level, str) and level == _as_float(asked)):
            return level
    return spellings[resolve(level_text(asked), spellings, f"level of {factor.name} called")]


def _as_float(level: Level) -> float:
    return float(pd.to_numeric(level, errors="coerce"))


def _drop_unseen_levels(
    factors: tuple[Factor, ...], rows: pd.DataFrame, warnings: list[str]
) -> tuple[Factor, ...]:
    kept = []
    for factor in factors:
        seen = set(rows[factor.name].unique())
        levels = tuple(level for level in factor.levels if level in seen)
        unseen = [level_text(level) for level in factor.levels if level not in seen]
        if len(levels) > 1:
            kept.append(replace(factor, levels=levels))
        else:
            at = listed([level_text(level) for level in seen])
            warnings.append(f"{factor.name} has results only at {at}, so it is left out.")
        if unseen and len(levels) > 1 and not factor.continuous:
            warnings.append(f"{factor.name} has no result at {listed(unseen)}.")
    if not kept:
        raise InputError(" ".join(["No factor has results at two levels.", *warnings]))
    return tuple(kept)


def _refuse_unrepeated(factors: tuple[Factor, ...], runs: int) -> None:
    for factor in factors:
        count = len(factor.levels)
        scattered = count > MAX_LEVELS or (factor.numeric and count > max(8, 0.75 * runs))
        if scattered and not factor.continuous:
            fix = "fit it as a continuous setting with --surface, or " if factor.numeric else ""
            raise InputError(
                f"{factor.name} takes {count} values in {runs} runs, so these runs are a search "
                f"and not a design with repeated levels. You can {fix}name the factors that do "
                "repeat with --factors."
            )


def _control_values(cells: tuple[pd.DataFrame, ...], metric: str) -> tuple[np.ndarray, ...]:
    values = [_numbers(cell[metric], np.ones(len(cell), dtype=bool)) for cell in cells]
    finite = tuple(cell[np.isfinite(cell)] for cell in values)
    if not finite or not all(map(len, finite)):
        raise InputError(
            f"{metric} cannot be taken relative to the controls until every control cell has a "
            "finished run (a row whose role is 'control')."
        )
    return finite


def _name_left_out(experiment: Experiment, others: pd.DataFrame) -> Experiment:
    """Say so when settings outside the model make the rows of a cell differ, or move with it."""
    varying = [name for name in others if others[name].nunique(dropna=False) > 1]
    if not varying:
        return experiment
    cell = experiment.cell()
    within = tuple(name for name in varying if numbered([cell, others[name]]).max() > cell.max())
    tied = [name for name in varying if name not in within]
    warnings = list(experiment.warnings)
    if within:
        warnings.append(
            f"Rows of one cell differ in {listed(within)}, which the model leaves out, so they "
            "are not replicates: the error is not seed noise alone, and effects are averaged "
            "over whatever values were run."
        )
    if tied:
        warnings.append(
            f"The effects include those of {listed(tied)}, which changed together with the "
            "factors and cannot be told apart from them."
        )
    return replace(experiment, left_out=within, warnings=tuple(warnings))
