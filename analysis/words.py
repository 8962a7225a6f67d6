"""Lists, counts and numbers as they are written in a sentence."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from analysis.factors import Level, level_text


def listed(names: Sequence[str], limit: int = 8) -> str:
    """'a, b and c', cut short after `limit` names."""
    shown = [*names[:limit], f"{len(names) - limit} more"] if len(names) > limit else list(names)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def settings_text(settings: Mapping[str, Level]) -> str:
    shown = {k: float(f"{v:.5g}") if isinstance(v, float) else v for k, v in settings.items()}
    return ", ".join(f"{name} = {level_text(level)}" for name, level in shown.items())


def number(value: float, margin: float | None = None) -> str:
    """`value` to the second digit of `margin`, or else to three digits of its own."""
    size, digits = (margin, 2) if margin else (abs(value), 3)
    if size == 0:
        return "0"
    decimals = digits - 1 - math.floor(math.log10(size))
    if decimals > 8 or abs(value) >= 1e12:
        return f"{value:.3g}"
    return f"{round(value, decimals):z.{max(decimals, 0)}f}"
