"""Recognise centre points and response-surface designs, and name a design in words."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.factors import Factor
from analysis.words import counted
from doe import aliases
from doe.errors import InputError

ROMAN = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")


def interpret(
    factors: tuple[Factor, ...],
    rows: pd.DataFrame,
    centre: np.ndarray,
    surface: bool | None,
    undeclared: bool,
) -> tuple[tuple[Factor, ...], np.ndarray]:
    """The factors as the model treats them, and which rows are centre points.

    `undeclared` is for a table with no design file, whose shape and scales are worked out here.
    """
    nowhere = np.zeros(len(rows), dtype=bool)
    graded = [f for f in factors if f.numeric and len(f.levels) > 2 and not f.continuous]
    if undeclared:
        graded = [replace(f, log=_is_logarithmic(f)) for f in graded]
    changed = {factor.name: factor for factor in factors}
    if surface is False:
        return tuple(replace(f, span=None) for f in factors), nowhere if undeclared else centre

    off = _off_centre(graded, rows) if undeclared else None
    if off is not None and set(off) == {0, len(graded)} and (len(graded) > 1 or centre.any()):
        if all(len(f.levels) == 3 for f in graded):
            changed |= {f.name: replace(f, levels=f.ends) for f in graded}
            return tuple(changed.values()), off == 0
    elif off is not None and _is_surface_design(graded, rows, off):
        cube = rows[off == off.max()]
        changed |= {f.name: _continuous(f, cube[f.name]) for f in graded}
        return tuple(changed.values()), nowhere
    if surface:
        changed |= {f.name: _continuous(f, rows[f.name]) for f in graded}
        if not any(factor.continuous for factor in changed.values()):
            raise InputError("A surface needs a numeric factor with three or more levels.")
    return tuple(changed.values()), nowhere if undeclared else centre


def _continuous(factor: Factor, values: pd.Series) -> Factor:
    return replace(factor, span=(float(values.min()), float(values.max())))


def _is_logarithmic(factor: Factor) -> bool:
    """Whether the levels are spaced more evenly in their logarithm, and clearly so."""
    levels = np.sort(np.array(factor.levels, dtype=float))
    if levels[0] <= 0:
        return False

    def skew(values: np.ndarray) -> float:
        return float(abs((np.median(values) - values[0]) / np.ptp(values) - 0.5))

    linear, log = skew(levels), skew(np.log(levels))
    return log < linear and (levels[-1] >= 10 * levels[0] or log < 0.1 * linear)


def _off_centre(graded: list[Factor], rows: pd.DataFrame) -> np.ndarray | None:
    """How many factors of each row are off their middle level; None unless each has a middle."""
    if not graded:
        return None
    off = np.zeros(len(rows), dtype=int)
    for factor in graded:
        middle = sorted(factor.levels)[len(factor.levels) // 2]
        coded = _continuous(factor, rows[factor.name]).code(pd.Series([middle]))
        if len(factor.levels) not in (3, 5) or abs(coded.item()) > 0.1:
            return None
        off += (rows[factor.name] != middle).to_numpy()
    return off


def _is_surface_design(graded: list[Factor], rows: pd.DataFrame, off: np.ndarray) -> bool:
    """Central composite (cube, star, centre) or Box-Behnken (edges, centre); not a full grid."""
    k, kinds = len(graded), set(off)
    cells = len(rows[[f.name for f in graded]].drop_duplicates())
    if k < 2 or cells == math.prod(len(f.levels) for f in graded):
        return False
    star, cube = rows[off == 1], rows[off == k]
    if kinds - {0} == {1, k}:
        return all(cube[f.name].nunique() == 2 and star[f.name].nunique() == 3 for f in graded)
    edges = len(kinds) == 2 and 0 in kinds and 1 < off.max() < k
    return edges and cells > 4 * k and all(len(f.levels) == 3 for f in graded)


def describe(factors: tuple[Factor, ...], cells: pd.DataFrame, counts: np.ndarray) -> str:
    """'2^4 full factorial, 3 replicates'. `cells` and `counts` leave out centre points."""
    low, high = counts.min(), counts.max()
    if high == 1:
        replicates = "unreplicated"
    else:
        replicates = f"{low} replicates" if low == high else f"{low} to {high} runs per cell"
    return f"{_kind(factors, cells)}, {replicates}"


def _kind(factors: tuple[Factor, ...], cells: pd.DataFrame) -> str:
    k, grid = len(factors), math.prod(len(f.levels) for f in factors)
    if any(f.continuous for f in factors):
        return f"response surface in {counted(k, 'factor')} at {len(cells):,} points"
    if k == 1:
        return f"one factor at {grid} levels"
    sizes = Counter(len(f.levels) for f in factors)
    name = " × ".join(
        f"{size}^{count}" if count > 1 else str(size) for size, count in sorted(sizes.items())
    )
    if len(cells) == grid:
        return f"{name} full factorial"
    if set(sizes) == {2}:
        coded = np.hstack([f.code(cells[f.name]) for f in factors])
        if aliases.is_regular(coded):
            resolution = aliases.resolution(coded) or 0
            numeral = ROMAN[resolution] if resolution < len(ROMAN) else resolution
            return f"2^({k}-{k - int(math.log2(len(cells)))}) fraction of resolution {numeral}"
        if np.allclose(coded.T @ coded, len(cells) * np.eye(k)):
            return f"orthogonal screening design of {k} factors in {len(cells)} cells"
    return f"{len(cells):,} cells of a {name} factorial"
