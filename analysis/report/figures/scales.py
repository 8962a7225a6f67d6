"""A factor as an axis: where its settings lie, and ticks that name its real levels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from analysis.factors import Factor, Level
from analysis.report.figures import style
from analysis.report.naming import Names, level
from analysis.results import Fit
from analysis.words import listed


@dataclass(frozen=True)
class Scale:
    """Positions run from 0 at the first level to `end` at the last."""

    factor: Factor

    @property
    def end(self) -> int:
        return len(self.factor.levels) - 1

    @property
    def smooth(self) -> bool:
        """Whether settings between the levels exist, and the model gives values for them."""
        factor = self.factor
        if factor.continuous:
            return True
        if not factor.numeric or self.end != 1:
            return False
        low, high = factor.levels
        return not (isinstance(low, int) and isinstance(high, int) and abs(high - low) == 1)

    def positions(self, values: Iterable[Level]) -> np.ndarray:
        if not self.smooth:
            index = {value: i for i, value in enumerate(self.factor.levels)}
            return np.array([index.get(value, np.nan) for value in values], dtype=float)
        low, high = self._straight([self.factor.levels[0], self.factor.levels[-1]])
        return self.end * (self._straight(values) - low) / (high - low)

    def sweep(self, count: int) -> np.ndarray:
        """`count` evenly placed settings from the first level to the last."""
        space = np.geomspace if self.factor.log else np.linspace
        return space(float(self.factor.levels[0]), float(self.factor.levels[-1]), count)

    def ticks(self, length: float) -> tuple[list[float], list[str]]:
        """Every level; for a continuous factor, those that fit along `length` inches."""
        factor = self.factor
        values = list(dict.fromkeys([*(factor.span or ()), *factor.levels]))
        labels = [level(factor, value) for value in values]
        kept: list[tuple[float, str]] = []
        for position, label in zip(self.positions(values), labels, strict=True):
            if not factor.continuous or all(
                abs(position - other) * length / self.end
                > (style.text_width(label) + style.text_width(text)) / 2 + 0.05
                for other, text in kept
            ):
                kept.append((float(position), label))
        kept.sort()
        return [position for position, _ in kept], [label for _, label in kept]

    def _straight(self, values: Iterable[Level]) -> np.ndarray:
        numbers = np.fromiter(values, dtype=float)
        return np.log(numbers) if self.factor.log else numbers


def label_x(axes: Axes, names: Names, scale: Scale, length: float, margin: float = 0.5) -> float:
    """Make `scale` the x axis, about `length` inches long. Returns the height of its text."""
    if scale.factor.continuous:
        margin = 0.1 * scale.end
    slot = length / (scale.end + 2 * margin)
    positions, labels = scale.ticks(slot * scale.end)
    rotation = 0
    if not scale.factor.continuous:
        wrapped = [style.wrap(label, slot - 0.07) for label in labels]
        if max(map(style.narrowest, labels)) <= slot - 0.07 and style.lines(*wrapped) <= 5:
            labels = wrapped
        else:
            rotation = 90
            rows = max(int(slot / style.LINE) - 1, 1)
            longest = max(map(style.text_width, labels))
            room = max(0.9, 1.3 * longest / rows)
            labels = [style.wrap(label, room) for label in labels]
    axes.set_xticks(positions, labels, rotation=rotation)
    axes.set_xlim(-margin, scale.end + margin)
    title = style.wrap(axis_title(names, scale), length, style.LABEL)
    axes.set_xlabel(title)
    tall = max(map(style.text_width, labels)) if rotation else style.lines(*labels) * style.LINE
    return tall + 0.14 * style.lines(title) + 0.1


def axis_title(names: Names, scale: Scale) -> str:
    log = ", log scale" if scale.factor.log and scale.smooth else ""
    return names.axis(scale.factor.name) + log


def others(fit: Fit, drawn: Iterable[str], hold: Mapping[str, Level]) -> str:
    """A sentence on what became of the factors that are not drawn."""
    names, drawn = Names(fit), set(drawn)
    rest = [factor for factor in fit.factors if factor.name not in drawn | set(hold)]

    def named(factors: list[Factor]) -> str:
        labels = [factor.label for factor in factors]
        return listed(labels) if len(labels) <= 3 else f"{len(labels)} other factors"

    parts = [f"At {names.settings(hold)}."] if hold else []
    if averaged := [factor for factor in rest if not factor.continuous]:
        parts.append(f"Averaged over {named(averaged)}.")
    if centred := [factor for factor in rest if factor.continuous]:
        parts.append(f"With {named(centred)} at the centre.")
    return " ".join(parts)
