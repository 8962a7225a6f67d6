"""A factor: its levels from low to high, and their coding in the model."""

from __future__ import annotations

from dataclasses import dataclass

Level = bool | int | float | str


def level_text(level: Level) -> str:
    """A level as a design file would spell it."""
    if isinstance(level, bool):
        return "on" if level else "off"
    return f"{level:.10g}" if isinstance(level, float) else str(level)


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

    @property
    def numeric(self) -> bool:
        return not any(isinstance(level, bool | str) for level in self.levels)

    @property
    def continuous(self) -> bool:
        return self.span is not None

    @property
    def direction(self) -> str:
        """'rir -> dib', or the list of levels when there are more than two."""
        ends = self.span or self.levels
        return (" -> " if len(ends) == 2 else ", ").join(map(level_text, ends))
