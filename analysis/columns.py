"""Work out which columns of someone else's table are factors, and which are results.

A tracker's prefix settles it. Otherwise a factor is a column whose values repeat, evenly if its
name sounds like a result, and which does not merely follow from the other factors.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.column_names import Hint
from analysis.experiment import MAX_LEVELS, numbered

FEW_VALUES = 5  # a central composite has five


@dataclass(frozen=True)
class Roles:
    settings: list[str]
    measurements: list[str]  # numeric columns that are no setting
    derived: dict[str, list[str]]  # a column that follows from settings, and from which


def is_numeric(column: pd.Series) -> bool:
    """Mostly numbers, so that a result column may say 'OOM' here and there."""
    values = column.dropna()
    if values.empty or pd.api.types.is_bool_dtype(values) or isinstance(values.iloc[0], bool):
        return False
    if values.dtype.kind in "mM":
        return False
    return pd.to_numeric(values, errors="coerce").notna().mean() >= 0.5


def sort_columns(table: pd.DataFrame, hints: Mapping[str, Hint], seeds: list[str]) -> Roles:
    """`hints` has the columns that are still open, none of them constant."""
    numeric = {name for name in hints if is_numeric(table[name])}
    counts = {name: _repeats(table[name], name in numeric) for name in hints}
    if "parameter" in hints.values():
        settings = [name for name, hint in hints.items() if hint == "parameter"]
    else:
        sure = [n for n, h in hints.items() if _is_setting(h, counts[n], n in numeric)]
        grid = _is_replicated_grid(table, sure)
        # In a complete grid, a further uneven column is more likely a coarse result.
        most = 2 if grid else min(FEW_VALUES, 0.75 * len(table))
        settings = [
            name
            for name, hint in hints.items()
            if name in sure or (hint == "unknown" and name in numeric and len(counts[name]) <= most)
        ]
        # A table ends with its result, though that be called strength or weight.
        last = table.columns[-1]
        if settings and numeric <= {*settings} and last in numeric and counts[last].min() == 1:
            settings.remove(last)
    # A run's name may spell out its seed.
    settings = [
        name
        for name in settings
        if hints[name] != "name" or not any(_determines(table, [name], seed) for seed in seeds)
    ]
    ranked = sorted(settings, key=lambda n: (hints[n] in ("name", "cost"), len(counts[n])))
    derived = _derived(table, ranked)
    settings = [name for name in settings if name not in derived]
    return Roles(settings, [name for name in hints if name in numeric - {*settings}], derived)


def _repeats(column: pd.Series, numeric: bool) -> np.ndarray:
    """How often each value occurs. A bad cell among numbers is not counted."""
    if numeric:
        numbers = pd.to_numeric(column, errors="coerce").astype(float)
        counts = numbers[np.isfinite(numbers)].value_counts()
        if len(counts) > 1:
            return counts.to_numpy()
    return column.value_counts(dropna=False).to_numpy()


def _is_setting(hint: Hint, counts: np.ndarray, numeric: bool) -> bool:
    even = counts.min() > 1 and counts.max() <= 2 * counts.min()
    if not numeric:
        return counts.max() > 1 and len(counts) <= 0.75 * counts.sum() and hint != "cost"
    if hint == "metric":  # such as aux_loss, switched off and on
        return even and len(counts) == 2 and counts.min() >= 4
    if hint == "cost":
        return even and counts.min() == counts.max()
    return even or hint == "setting"


def _is_replicated_grid(table: pd.DataFrame, names: list[str]) -> bool:
    if not names:
        return False
    counts = np.bincount(numbered([table[name] for name in names]))
    cells = np.prod([float(table[name].nunique(dropna=False)) for name in names])
    return len(counts) == cells and counts.min() == counts.max() > 1


def _determines(table: pd.DataFrame, names: list[str], other: str) -> bool:
    cell = numbered([table[name] for name in names])
    return numbered([cell, table[other]]).max() == cell.max()


def _derived(table: pd.DataFrame, ranked: list[str]) -> dict[str, list[str]]:
    """The columns that split or rename the levels of an earlier one, as a model's size does."""
    codes = {name: pd.factorize(table[name], use_na_sentinel=False)[0] for name in ranked}
    sizes = {name: code.max() + 1 for name, code in codes.items()}
    kept: list[str] = []
    derived = {}
    for name in ranked:
        parents = []
        if sizes[name] <= min(MAX_LEVELS, len(table) / 2):
            pairs = {n: len(np.unique(codes[n] * sizes[name] + codes[name])) for n in kept}
            parents = [n for n in kept if pairs[n] == sizes[name]]
        if parents and _determines(table, kept, name):
            derived[name] = parents
        else:
            kept.append(name)
    return derived
