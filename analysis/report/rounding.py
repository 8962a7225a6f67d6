"""Numbers as text, with the digits that their uncertainty supports.

An estimate ends at the second significant digit of a quarter of its interval's width, which is
about its standard error. A column shares one precision, that of its median interval, or more
where its narrowest would keep no digit.
"""

import math
import statistics
from collections.abc import Iterable
from typing import TypeGuard

Interval = tuple[float | None, float | None]


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def decimals(estimates: Iterable[float | None], intervals: Iterable[Interval] = ()) -> int:
    """Decimal places for a column; negative to round to tens, hundreds and so on.

    With no interval to go by, the largest estimate gets four significant digits.
    """
    largest = max((abs(value) for value in estimates if known(value)), default=0.0)
    widths = [high - low for low, high in intervals if known(low) and known(high)]
    # A width at the level of floating-point error comes from identical runs and means nothing.
    widths = [width for width in widths if width > 1e-12 * largest]
    if widths:
        return 1 - math.floor(math.log10(min(statistics.median(widths), 10 * min(widths)) / 4))
    return 3 - math.floor(math.log10(largest)) if largest else 0


def number(value: float | None, places: int) -> str:
    """`value` rounded to `places` decimals; empty where it does not apply."""
    if not known(value):
        return ""
    rounded = round(float(value), places) + 0.0  # adding zero turns -0.0 into 0.0
    if -6 <= places <= 6:
        return f"{rounded:.{max(places, 0)}f}"
    if rounded == 0:
        return "0"
    return f"{rounded:.{max(places + math.floor(math.log10(abs(rounded))), 0)}e}"


def interval(low: float | None, high: float | None, places: int) -> str:
    return f"({number(low, places)}, {number(high, places)})" if known(low) and known(high) else ""


def significant(value: float | None, digits: int = 4) -> str:
    """For numbers with no interval of their own, such as sums of squares."""
    if not known(value):
        return ""
    return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e9 else f"{value + 0.0:.{digits}g}"


def p_value(p: float | None) -> str:
    if not known(p):
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def percent(fraction: float) -> str:
    """A confidence level: 0.95 is `95%`."""
    return f"{100 * fraction:g}%"
