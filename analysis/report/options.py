"""The user's choices for a report's figures, and their command-line options."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from analysis.factors import Factor, Level, level_text
from analysis.results import Fit
from doe.errors import InputError, did_you_mean

_BOOLEANS = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}


@dataclass(frozen=True)
class FigureOptions:
    pair: tuple[str, str] | None = None  # the two factors of the surface and interaction plots
    hold: Mapping[str, Level] = field(default_factory=dict)  # other factors, not averaged over
    width: str | None = None  # "single" or "double"; None gives each figure the one that suits it

    def of(self, fit: Fit) -> "FigureOptions":
        """What applies to `fit`: in a folder of studies, not every study has every factor."""
        names = {factor.name for factor in fit.factors}
        pair = self.pair if self.pair and set(self.pair) <= names else None
        hold = {name: value for name, value in self.hold.items() if name in names}
        return FigureOptions(pair, held_levels(fit, hold, pair or ()), self.width)


def add_figure_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("figures")
    group.add_argument(
        "--pair",
        metavar="A,B",
        help="the two factors of the surface and interaction plots (default: the largest)",
    )
    group.add_argument(
        "--hold",
        metavar="FACTOR=LEVEL",
        action="append",
        default=[],
        help="hold a factor at one level in those plots instead of averaging over it; repeatable",
    )
    group.add_argument(
        "--width",
        choices=["single", "double"],
        help="draw every figure one column (3.25 in) or two columns (6.75 in) wide",
    )


def figure_options(args: argparse.Namespace) -> FigureOptions:
    pair = None
    if args.pair is not None:
        names = [name.strip() for name in args.pair.split(",")]
        if len(names) != 2 or names[0] == names[1]:
            raise InputError(f"--pair takes two different factors, as in A,B, not '{args.pair}'")
        pair = (names[0], names[1])
    hold: dict[str, Level] = {}
    for setting in args.hold:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"--hold takes FACTOR=LEVEL, not '{setting}'")
        if hold.setdefault(name, value) != value:
            raise InputError(f"--hold gives two levels for '{name}'")
    return FigureOptions(pair, hold, args.width)


def check(options: FigureOptions, fits: Sequence[Fit]) -> None:
    """Refuse a factor that no fit has, or a level that its factor cannot take."""
    factors = [factor for fit in fits for factor in fit.factors]
    for name in (*(options.pair or ()), *options.hold):
        find_factor(factors, name)
    pairs = [options.of(fit).pair for fit in fits]
    if options.pair and not any(pairs):
        raise InputError(f"no study has both '{options.pair[0]}' and '{options.pair[1]}'")


def find_factor(factors: Sequence[Factor], name: str) -> Factor:
    by_name = {factor.name: factor for factor in factors}
    if name not in by_name:
        raise InputError(f"there is no factor '{name}' to draw.{did_you_mean(name, by_name)}")
    return by_name[name]


def held_levels(
    fit: Fit, hold: Mapping[str, Level] | None, drawn: Sequence[str] = ()
) -> dict[str, Level]:
    """`hold` with each level, perhaps typed as text, matched to one that its factor takes."""
    held = {}
    for name, value in (hold or {}).items():
        if name in drawn:
            raise InputError(f"'{name}' cannot be both drawn and held fixed")
        held[name] = _match(find_factor(fit.factors, name), value)
    return held


def _match(factor: Factor, value: Level) -> Level:
    text = level_text(value)
    by_text = {level_text(level): level for level in factor.levels}
    if text in by_text:
        return by_text[text]
    if isinstance(factor.levels[0], bool) and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if factor.numeric:
        numbers = [float(level) for level in factor.levels]
        try:
            number = float(text)
        except ValueError:
            number = float("nan")
        if number in numbers:
            return factor.levels[numbers.index(number)]
        if factor.continuous and min(numbers) <= number <= max(numbers):
            return number
    raise InputError(f"'{factor.name}' was not run at '{text}'. Its levels: {', '.join(by_text)}.")
