"""What a user can choose about an analysis. The command's flags have the same names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from analysis.factors import Level
from analysis.words import listed
from doe.errors import InputError, did_you_mean

CHOICES = {
    "errors": ("unequal", "pooled"),
    "transform": ("log", "logit", "boxcox"),
    "goal": ("min", "max"),
}


@dataclass(frozen=True)
class Options:
    """None means: take it from the design file, or work it out from the table."""

    response: str | None = None
    factors: Sequence[str] | None = None
    levels: Mapping[str, Sequence[Level]] | None = None  # low to high; other rows are left out
    block: str | None = None
    order: int | None = None  # the highest order of interaction
    terms: Sequence[str] | None = None  # the model in full: "a", "a:b", "a^2"
    confidence: float = 0.95
    errors: Literal["unequal", "pooled"] | None = None
    transform: Literal["log", "logit", "boxcox"] | None = None
    surface: bool | None = None  # whether numeric factors of three or more levels are continuous
    paired: str | None = None  # the column whose runs share a seed
    random: Sequence[str] | None = None  # columns that are random factors
    random_order: int = 2  # random factors interact with the fixed terms up to this order
    relative: bool = False  # divide the response by the mean of the control runs
    goal: Literal["min", "max"] | None = None

    def __post_init__(self) -> None:
        for name in ("factors", "terms", "random"):
            if isinstance(names := getattr(self, name), str):
                object.__setattr__(self, name, (names,))
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"{name} must be {' or '.join(choices)}, not '{value}'.")
        if not 0.5 <= self.confidence < 1:
            raise InputError(
                f"confidence must be from 0.5 to below 1, such as 0.95, not {self.confidence:g}."
            )
        if self.order is not None and self.order < 1:
            raise InputError(f"order must be at least 1, not {self.order}.")
        if self.random_order < 0:
            raise InputError(f"the random order must be at least 0, not {self.random_order}.")
        if self.order and self.terms:
            raise InputError("Give an order or a list of terms, not both.")
        if self.random and (self.paired or self.errors == "unequal"):
            raise InputError(
                "Random factors have their own error model, with one residual variance, "
                "so they do not combine with paired seeds or unequal errors."
            )


def resolve(name: str, known: Iterable[str], what: str) -> str:
    """The one of `known` that `name` means, whatever its case or its tracker's prefix."""
    known = list(known)
    if name in known:
        return name
    wanted = name.strip().casefold()
    same = [k for k in known if k.casefold() == wanted]
    endings = tuple(prefix + wanted for prefix in (".", "/", "params_"))
    matches = same or [k for k in known if k.casefold().endswith(endings)]
    if len(matches) == 1:
        return matches[0]
    hint = did_you_mean(name, known) or f" There are: {listed(known, 20)}."
    raise InputError(f"There is no {what} '{name}'.{hint}")
