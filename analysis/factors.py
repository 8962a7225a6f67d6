"""A factor: its levels from low to high, and their coding in the model."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from doe.design.model import in_powers_of_ten
from doe.errors import InputError

Level = bool | int | float | str

LOW_WORDS = frozenset({"false", "off", "no", "low", "small", "-"})
HIGH_WORDS = frozenset({"true", "on", "yes", "high", "large", "+"})


def level_text(level: Level) -> str:
    """A level as a design file would spell it, with `1e8` for a run of zeros."""
    if isinstance(level, bool):
        return "on" if level else "off"
    if text := in_powers_of_ten(level):
        return text
    return f"{level:.10g}" if isinstance(level, float) else str(level)


def low_to_high(levels: Iterable[Level]) -> tuple[Level, ...]:
    """Words such as off and low first, then numbers by size, then text by the alphabet."""
    words = {level: level_text(level).casefold() for level in levels}
    # "high" goes last only on a scale that also has a "low".
    last = HIGH_WORDS if LOW_WORDS.intersection(words.values()) else frozenset()

    def place(level: Level) -> tuple[int, float, str, str]:
        if not isinstance(level, bool | str):
            return 1, level, "", ""
        word = words[level]
        return 0 if word in LOW_WORDS else 3 if word in last else 2, 0, word, str(level)

    return tuple(sorted(words, key=place))


@dataclass(frozen=True)
class Factor:
    name: str
    levels: tuple[Level, ...]  # low to high; the centre of a two-level design is not a level
    label: str
    unit: str | None = None
    log: bool = False
    integer: bool = False
    # The values coded -1 and +1, for a factor that a second-order surface treats as continuous.
    span: tuple[float, float] | None = None

    @cached_property
    def numeric(self) -> bool:
        return all(not isinstance(v, bool | str) and math.isfinite(v) for v in self.levels)

    @property
    def continuous(self) -> bool:
        return self.span is not None

    @property
    def two_level(self) -> bool:
        return len(self.levels) == 2 and not self.continuous

    @property
    def df(self) -> int:
        return 1 if self.continuous else len(self.levels) - 1

    @property
    def ends(self) -> tuple[Level, Level]:
        """The settings between which an effect is measured."""
        return self.span or (self.levels[0], self.levels[-1])

    @property
    def direction(self) -> str:
        """'rir -> dib', or the list of levels when there are more than two."""
        ends = self.span or self.levels
        return (" -> " if len(ends) == 2 else ", ").join(map(level_text, ends))

    def positions(self, values: pd.Series) -> np.ndarray:
        """Each value's place among the levels, or -1."""
        return pd.Index(self.levels, dtype=object).get_indexer(values.astype(object))

    def code(self, values: pd.Series) -> np.ndarray:
        """(values, df) columns that sum to zero over the levels: -1 and +1 for two of them."""
        if self.numeric and self.df == 1:
            low, high = self._scaled(np.array(self.ends, dtype=float))
            scaled = self._scaled(values.to_numpy(dtype=float))
            return (2 * (scaled - low) / (high - low) - 1)[:, None]
        positions = self.positions(values)
        if (positions < 0).any():
            unknown = values[positions < 0].iloc[0]
            raise InputError(f"{self.name} has no level '{unknown}'. It has {self.direction}.")
        return np.vstack([-np.ones(self.df), np.eye(self.df)])[positions]

    def natural(self, coded: float) -> float:
        """The setting of a numeric factor at a coded value."""
        low, high = self._scaled(np.array(self.ends, dtype=float))
        scaled = low + (coded + 1) / 2 * (high - low)
        return float(np.exp(scaled) if self.log else scaled)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log(values) if self.log else values
