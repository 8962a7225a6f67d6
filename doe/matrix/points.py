"""The settings of one replicate, in natural units."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from doe.design.model import MAX_RUNS, Design, Factor, Layout, Level
from doe.errors import InputError
from doe.matrix import coded

Levels = dict[str, Level]


@dataclass(frozen=True)
class Point:
    levels: Levels
    role: str = "factorial"
    block: int = 1


def check_size(runs: int, origin: str) -> None:
    if runs > MAX_RUNS:
        size = f"{runs:,}" if runs < 10**15 else f"about 10^{int(math.log10(runs))}"
        raise InputError(
            f"{origin}: the design has {size} runs, and the limit is {MAX_RUNS:,}. Use fewer "
            "levels or replicates, or a fraction such as 'design: {runs: 64}'."
        )


def grid_size(factors: Mapping[str, Factor]) -> int:
    return math.prod(len(factor.levels) for factor in factors.values())


def grid(factors: Mapping[str, Factor]) -> list[Levels]:
    """Every combination of levels, the first factor changing fastest."""
    if not factors:
        return [{}]
    rows = coded.full([len(factor.levels) for factor in factors.values()]).tolist()
    return [
        {name: factor.levels[i] for (name, factor), i in zip(factors.items(), row, strict=True)}
        for row in rows
    ]


def design_points(design: Design) -> list[Point]:
    layout, factors = design.layout, design.factors
    origin = design.origins["/design" if layout != Layout() else "/factors"]
    if layout.kind == "full":
        check_size(grid_size(factors) * design.replicates, origin)
    try:
        if layout.kind == "full" and layout.blocks == 1:
            points = [Point(levels) for levels in grid(factors)]
        else:
            matrix, blocks = coded.build(layout, list(factors))
            check_size(len(matrix) * design.replicates, "too large")
            points = [
                Point(_decode_row(factors, row), block=block)
                for row, block in zip(matrix.tolist(), blocks.tolist(), strict=True)
            ]
        return points + _centre_points(design)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _centre_points(design: Design) -> list[Point]:
    """A factor with no middle, such as a boolean, gets centre points at both of its levels."""
    layout = design.layout
    if not layout.centre_points:
        return []
    codes = [(0,) if factor.numeric else (-1, 1) for factor in design.factors.values()]
    count = math.prod(map(len, codes)) * layout.centre_points * layout.blocks
    check_size(count * design.replicates, "too many centre points")
    return [
        Point(_decode_row(design.factors, list(row)), "centre", block)
        for block in range(1, layout.blocks + 1)
        for row in itertools.product(*codes)
        for _ in range(layout.centre_points)
    ]


def _decode_row(factors: Mapping[str, Factor], row: list[float]) -> Levels:
    return {name: decode(factors[name], code) for name, code in zip(factors, row, strict=True)}


def decode(factor: Factor, code: float) -> Level:
    """The level at a coded position, where the two listed levels stand at -1 and +1."""
    if abs(code) == 1:
        return factor.levels[code > 0]
    ends = np.array(factor.levels, dtype=float)
    low, high = np.log(ends) if factor.log else ends
    position = (low * (1 - code) + high * (1 + code)) / 2
    # Run ids hash the level, so it must not depend on the last bits of a machine's exp().
    value = float(f"{np.exp(position) if factor.log else position:.10g}")
    level = round(value) if factor.integer else value
    if level in factor.levels:
        raise InputError(
            f"'{factor.name}' would need the level {value:g}, which rounds to one of its own. "
            "Widen its range, or give it 'integer: false'."
        )
    if ends.min() >= 0 and (level < 0 or (level == 0 and ends.min() > 0)):
        raise InputError(
            f"a star point would set '{factor.name}' to {level:g}. Give it 'log: true', "
            "narrow its range, or use 'alpha: face'."
        )
    return level
