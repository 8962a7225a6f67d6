"""The runs in a table that comes with no design file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from analysis import column_names
from analysis.column_names import Hint
from analysis.columns import Roles, sort_columns
from analysis.experiment import Runs, control_cells, numbered
from analysis.factors import Factor, Level, low_to_high
from analysis.options import Options, resolve
from analysis.results import Response
from analysis.words import counted, listed
from doe.errors import InputError

MAX_RESPONSES = 6
EMPTY = "None"  # the level of an empty cell

FINISHED = {"ok", "finished", "complete", "completed", "success", "succeeded", "done", "terminated"}
UNFINISHED = {
    "failed", "fail", "failure", "crashed", "killed", "error", "errored", "pruned", "running",
    "pending", "waiting", "scheduled", "paused", "preempted", "cancelled", "timeout", "oom",
}  # fmt: skip
ROLES = {"factorial", "centre", "control", "tuning"}
OPEN: tuple[Hint, ...] = ("parameter", "metric", "cost", "setting", "name", "unknown")
# A tracker exports a whole configuration, and reports are sent to other people.
SECRET = re.compile(r"key|token|secret|passw|credential|auth|ur[il]|dsn", re.IGNORECASE)


def table_runs(table: pd.DataFrame, name: str, options: Options, notes: list[str]) -> Runs:
    table = _plain(table)
    named = _named_columns(table, options)
    hints = {column: _hint(table[column]) for column in table if column not in named}
    special = {hint: column for column, hint in reversed(hints.items())}
    finished = _finished(
        table[special["status"]] if "status" in special else pd.Series("", table.index)
    )
    if not finished.all():
        statuses = table.loc[~finished, special["status"]].fillna("empty").value_counts()
        found = listed([f"'{status}' ({count})" for status, count in statuses.items()])
        notes = [*notes, f"Taken as not finished: {special['status']} {found}."]
    role = _words(table[special["role"]]) if "role" in special else pd.Series("", table.index)
    main = ~role.isin(["control", "tuning"]).to_numpy()
    controls = table[(role == "control").to_numpy() & finished]
    if not main.all():
        notes = [*notes, f"Not in the fit: {counted((~main).sum(), 'control or tuning run')}."]
    table, finished = table[main], finished[main]

    done = _with_results(table[finished], options, hints)
    varying = {c: h for c, h in hints.items() if h in OPEN and _varies(done[c], table[c], h)}
    seeds = [column for column, hint in hints.items() if hint in ("seed", "replicate")]
    chosen = [resolve(factor, table, "column") for factor in options.factors or ()]
    roles = sort_columns(done, varying | dict.fromkeys(_given(table, options), "setting"), seeds)
    responses = _responses(table, roles, hints, chosen, options)
    settings = [column for column in roles.settings if column not in responses]
    factors = list(dict.fromkeys(chosen)) or settings
    if not factors:
        raise InputError(
            "No column looks like a factor, a setting with a few values that repeat. Name the "
            f"factors with --factors. The columns are: {listed(list(table), 20)}."
        )
    block = resolve(options.block, table, "column") if options.block else special.get("block")
    block = block if block and table[block].nunique() > 1 else None
    paired = resolve(options.paired, table, "column") if options.paired else None

    notes = [*notes, *_inference_notes(factors, responses, roles, block, options)]
    for column in set(factors) - {resolve(name, table, "column") for name in options.levels or ()}:
        _refuse_stray(done.loc[pd.to_numeric(done[responses[0]], errors="coerce").notna(), column])
    for column in dict.fromkeys([*factors, *settings]):
        if empty := table.loc[finished, column].isna().sum():
            notes.append(f"{column} is empty in {counted(empty, 'row')}, taken as level {EMPTY}.")
    levels = {column: _levels(table[column], finished) for column in {*factors, *settings}}
    table = table.assign(**levels)
    if not (paired or options.random):
        notes += _seed_notes(table[finished], [*factors, *settings], special.get("seed"))
    return Runs(
        name=name,
        table=table,
        finished=finished,
        factors=tuple(_factor(table[column]) for column in factors),
        responses=tuple(Response(column, column_names.short(column)) for column in responses),
        labels={h: special[h] for h in ("id", "replicate", "run_order") if h in special},
        left_out=tuple(column for column in settings if column not in factors),
        block=block,
        paired=paired,
        centre=(role[main] == "centre").to_numpy(),
        controls=control_cells(controls, [*factors, *_control_settings(controls, hints)]),
        fixed=_fixed(done, {c: h for c, h in hints.items() if c not in varying}),
        notes=tuple(notes),
    )


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Columns named by text, with cells that can be compared: a list becomes its text."""
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError(
            f"Two columns are called '{table.columns[table.columns.duplicated()][0]}'."
        )
    if table.empty:
        raise InputError("The table has no rows.")

    def plain(cell: Any) -> Any:
        return cell if pd.api.types.is_scalar(cell) else str(cell)

    others = [c for c in table if not isinstance(table[c].dtype, np.dtype) or table[c].dtype == "O"]
    cells = {c: pd.Series(map(plain, table[c].tolist()), table.index, object) for c in others}
    return table.assign(**cells)


def _given(table: pd.DataFrame, options: Options) -> list[str]:
    """The columns that the user has called factors, one way or another."""
    names = [*(options.factors or ()), *(options.levels or ())]
    return [resolve(name, table, "column") for name in names]


def _named_columns(table: pd.DataFrame, options: Options) -> list[str]:
    """The columns to which the user gave a part. Each can have one."""
    single = [name for name in (options.response, options.block, options.paired) if name]
    columns = [resolve(name, table, "column") for name in [*single, *(options.random or ())]]
    columns += dict.fromkeys(_given(table, options))
    for column in columns:
        if columns.count(column) > 1:
            raise InputError(f"{column} is named for two parts of the analysis. It can have one.")
    return columns


def _words(column: pd.Series) -> pd.Series:
    """In lower case, and without an enumeration's name (TrialState.COMPLETE)."""
    words = {v: normalize("NFKC", str(v)).strip(". ").casefold() for v in column.unique()}
    return column.map({value: word.rpartition(".")[2] for value, word in words.items()})


def _hint(column: pd.Series) -> Hint:
    """What the name says, unless the values show that 'state' or 'role' means something else."""
    hint = column_names.hint(str(column.name))
    if hint == "status" and not _words(column).isin(FINISHED | UNFINISHED).any():
        return "unknown"
    if hint == "role" and not _words(column.dropna()).isin(ROLES).all():
        return "unknown"
    return "bookkeeping" if column.dtype.kind in "mM" else hint


def _finished(status: pd.Series) -> np.ndarray:
    words = _words(status)
    return (words.isin(FINISHED) if words.isin(FINISHED).any() else ~words.isin(UNFINISHED)).values


def _with_results(rows: pd.DataFrame, options: Options, hints: Mapping[str, Hint]) -> pd.DataFrame:
    """The rows to judge columns by. One that crashed early may lack its settings too."""
    if rows.empty:
        raise InputError("No row is a finished run.")
    results = [column for column, hint in hints.items() if hint == "metric"]
    if options.response:
        results = [resolve(options.response, rows, "column")]
    kept = rows.dropna(subset=results, how="all")
    return rows if kept.empty else kept


def _varies(done: pd.Series, every: pd.Series, hint: Hint) -> bool:
    """A setting counts even if all its runs at the other level failed, so that this is said."""
    if hint in ("parameter", "setting") and every.nunique() > 1:
        return True
    return done.nunique(dropna=False) > 1


def _responses(
    table: pd.DataFrame,
    roles: Roles,
    hints: Mapping[str, Hint],
    chosen: list[str],
    options: Options,
) -> list[str]:
    if options.response:
        return [resolve(options.response, table, "column")]
    measured = [c for c in roles.measurements if c not in chosen and c in hints]
    preferred = (
        [c for c in measured if hints[c] == "metric"],
        [c for c in measured if hints[c] == "unknown" and c not in roles.derived],
        measured,
    )
    responses = next(filter(None, preferred), [])
    if not 0 < len(responses) <= MAX_RESPONSES:
        found = (
            f"There are {len(responses)} results" if responses else "No column is clearly a result"
        )
        raise InputError(
            f"{found}. Choose the response with --response, from: "
            f"{listed(responses or list(table), 20)}."
        )
    return responses


def _inference_notes(
    factors: list[str], responses: list[str], roles: Roles, block: str | None, options: Options
) -> list[str]:
    notes = []
    if not options.factors:
        notes.append(f"Taken as factors: {listed(factors, 64)}. --factors chooses others.")
    if block and not options.block:
        notes.append(f"Taken as blocks: {block}.")
    unused = [c for c in roles.measurements if c not in [*responses, *factors, *roles.derived]]
    if unused:
        notes.append(f"Taken as other measurements, and not as settings: {listed(unused, 20)}.")
    for column, parents in roles.derived.items():
        if column not in [*factors, *responses]:
            notes.append(
                f"{column} changes only together with {listed(parents)}, so it is no factor of "
                "its own and any effect of it is part of theirs."
            )
    return notes


def _refuse_stray(column: pd.Series) -> None:
    """One odd cell, among levels that all repeat, is a slip and no level.

    It is odd if the others are numbers and it is none, or if it is nearly one of their words.
    """
    counts = column.value_counts(dropna=False)
    if len(counts) < 3 or counts.iloc[-1] > 1 or counts.iloc[-2] < 3 or counts.index[-1] == EMPTY:
        return
    *others, lone = counts.index
    numeric = np.isfinite(pd.to_numeric(counts.index, errors="coerce").astype(float))
    row = column.index[column.isna() if pd.isna(lone) else column == lone][0]
    place = f"{column.index.name or 'row'} {row}"
    if numeric[:-1].all() and not numeric[-1]:
        found = "is empty" if pd.isna(lone) else f"has '{lone}'"
        cause = f"{column.name} should be a number, but {place} {found}"
    elif isinstance(lone, str) and (like := _resembling(lone, [*map(str, others)])):
        cause = f"{column.name} is {lone!r} only in {place}, which may be a slip for '{like[0]}'"
    else:
        return
    raise InputError(f"{cause}. Correct it, or list the levels to use with --levels.")


def _resembling(text: str, words: list[str]) -> list[str]:
    within = [word for word in words if len(word) > 2 and word in text]
    return within or get_close_matches(text, words)


def _levels(column: pd.Series, finished: np.ndarray) -> pd.Series:
    """Empty cells are a level, unless only runs that failed have them."""
    if column.isna().to_numpy()[finished].any():
        return column.astype(object).where(column.notna(), EMPTY)
    return column


def _factor(column: pd.Series) -> Factor:
    values: list[Level] = [
        v.item() if isinstance(v, np.generic) else v for v in column.dropna().unique()
    ]
    values = [v if isinstance(v, Level) else str(v) for v in values]
    name = str(column.name)
    integer = all(type(value) is int for value in values)
    return Factor(name, low_to_high(values), column_names.short(name), integer=integer)


def _seed_notes(rows: pd.DataFrame, settings: list[str], seed: str | None) -> list[str]:
    if seed is None or rows[seed].isna().any():
        return []
    cell = numbered([rows[name] for name in settings])
    distinct, seeds = numbered([cell, rows[seed]]).max() + 1, rows[seed].nunique()
    if distinct < len(rows):
        return [
            f"{counted(len(rows) - distinct, 'row')} repeat another's settings and {seed}. "
            "If they are copies or reruns, remove them: they make the intervals too narrow."
        ]
    if 1 < seeds < len(rows) and distinct == seeds * (cell.max() + 1):
        return [
            f"Every cell has the same {seeds} values of {seed}. Runs are taken as independent; if "
            f"a seed fixes something that they share, use --paired {seed}."
        ]
    return []


def _control_settings(controls: pd.DataFrame, hints: Mapping[str, Hint]) -> list[str]:
    """The columns that tell control cells apart, some of which only the controls may have."""
    varying = {c: h for c, h in hints.items() if h in OPEN and controls[c].nunique() > 1}
    return sort_columns(controls, varying, []).settings


def _fixed(rows: pd.DataFrame, hints: Mapping[str, Hint]) -> dict[str, Any]:
    prefixed = any(map(column_names.PARAMETER_PREFIX.match, rows))
    wanted = ("parameter",) if prefixed else ("setting", "unknown")
    first = rows.iloc[:1].to_dict("records")[0]
    return {
        column: first[column]
        for column, hint in hints.items()
        if hint in wanted
        and pd.notna(first[column])
        and not (isinstance(first[column], str) and SECRET.search(column))
    }
