"""What factors, terms and settings are called: as users type them, or as a paper prints them."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from analysis.factors import Factor, Level, level_text
from analysis.results import Difference, Fit, Term
from doe.privacy import shareable_default

ALIASES_SHOWN = 2
LONGEST_TERM = 56
_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


@dataclass(frozen=True)
class Names:
    """With `paper`, display names and typographic signs; without, the names of the design file.

    With `brief`, for figures, an alias of three or more factors is left to the chain's ellipsis.
    """

    fit: Fit
    paper: bool = True
    letters: bool = False
    brief: bool = False

    @property
    def arrow(self) -> str:
        return " → " if self.paper else " -> "

    @property
    def response(self) -> str:
        response = self.fit.response
        name = response.label if self.paper else response.name
        detail = response.scale or response.unit
        return f"{name} ({detail})" if detail else name

    @property
    def goal(self) -> str:
        """A sentence to append, when the response has a known direction."""
        lower = self.fit.response.lower_is_better
        return "" if lower is None else f" {'Lower' if lower else 'Higher'} is better."

    @property
    def design(self) -> str:
        """The design in words; on paper, `2^(5-1)` is set with a raised exponent."""
        if not self.paper:
            return self.fit.design
        return re.sub(
            r"(?<=\d)\^(?:\(([\d-]+)\)|(\d+))",
            lambda match: (match[1] or match[2]).translate(_RAISED),
            self.fit.design,
        )

    def factor(self, name: str) -> str:
        return self.fit.factor(name).label if self.paper else name

    def axis(self, name: str) -> str:
        unit = self.fit.factor(name).unit
        return f"{self.factor(name)} ({unit})" if unit else self.factor(name)

    def direction(self, name: str) -> str:
        """`Router (rir → dib)`, or all the levels when there are more than two."""
        factor = self.fit.factor(name)
        ends = [level(factor, value) for value in factor.span or factor.levels]
        levels = (self.arrow if len(ends) == 2 else ", ").join(ends)
        return f"{self.factor(name)} ({levels}{' ' + factor.unit if factor.unit else ''})"

    def change(self, difference: Difference, named: bool = True) -> str:
        factor = self.fit.factor(difference.factor)
        ends = level(factor, difference.low) + self.arrow + level(factor, difference.high)
        return f"{self.factor(factor.name)} ({ends})" if named else ends

    def settings(self, settings: Mapping[str, Level]) -> str:
        known = {factor.name: factor for factor in self.fit.factors}
        return ", ".join(
            f"{self.factor(name)} = {level(known[name], value)}"
            if name in known
            else f"{name} = {level_text(value)}"
            for name, value in settings.items()
        )

    def terms(self, terms: Sequence[Term], directed: bool = True) -> tuple[list[str], str]:
        """A name for each term, and a key to any letter that those names leave unexplained.

        Where an interaction's name would be too long to take in, factors go by letters.
        """
        plain = [self.term(term, directed) for term in terms]
        cut = self.brief and any(name.endswith("…") for name in plain)
        ellipsis = "“…” stands for further aliases." * cut
        joint = [len(term.factors) > 1 or bool(term.aliases) for term in terms]
        if max(map(len, itertools.compress(plain, joint)), default=0) <= LONGEST_TERM:
            return plain, ellipsis
        lettered = replace(self, letters=True)
        named = {term.factors[0] for term in terms if len(term.factors) == 1}
        rest = [factor.name for factor in self.fit.factors if factor.name not in named]
        key = f"{self.key(rest)} {ellipsis}".strip()
        return [lettered.term(term, directed) for term in terms], key

    def term(self, term: Term, directed: bool = True) -> str:
        """A main effect with its direction, and an aliased term as one chain."""
        if term.kind == "block":
            confounded = ", ".join(self._chain(term, least=ALIASES_SHOWN))
            return f"{term.name} (confounded with {confounded})" if confounded else term.name
        if len(term.factors) == 1:
            (factor,) = term.factors
            name = self.direction(factor) if directed and term.df == 1 else self.factor(factor)
            name = f"{self.letter(factor)}: {name}" if self.letters else name
        elif term.kind == "quadratic":
            name = self._product(term.factors[:1]) + ("²" if self.paper else "^2")
        else:
            name = self._product(term.factors) or term.name
        return " = ".join([name, *self._chain(term, least=0 if self.brief else 1)])

    def letter(self, name: str) -> str:
        index = [factor.name for factor in self.fit.factors].index(name)
        return ascii_uppercase[index] if len(self.fit.factors) <= 26 else f"X{index + 1}"

    def key(self, factors: Sequence[str]) -> str:
        entries = [f"{self.letter(name)}: {self.direction(name)}" for name in factors]
        return "; ".join(entries) + "." if entries else ""

    @property
    def fixed(self) -> str:
        """The fixed settings. Reports are passed on, so a secret among them is hidden."""
        shown = shareable_default("", dict(self.fit.fixed))
        return ", ".join(f"{name} = {level_text(value)}" for name, value in shown.items())

    def _chain(self, term: Term, least: int) -> list[str]:
        """The first aliases of one or two factors, or else the first `least` of any length."""
        shown = short_aliases(term)[:ALIASES_SHOWN] or term.aliases[:least]
        more = ["…" if self.paper else "..."] * (len(term.aliases) > len(shown))
        return [*map(self._alias, shown), *more]

    def _product(self, factors: Sequence[str]) -> str:
        if self.letters:
            return "".join(map(self.letter, factors))
        return (" × " if self.paper else ":").join(map(self.factor, factors))

    def _alias(self, alias: str) -> str:
        parts = alias.removeprefix("-").split(":")
        if not set(parts) <= {factor.name for factor in self.fit.factors}:
            return alias
        minus = "−" if self.paper else "-"
        return minus * alias.startswith("-") + self._product(parts)


def adjustment(fit: Fit) -> str:
    """The studentized range goes by another name when each pair has its own variance."""
    return "the Games-Howell method" if fit.errors == "unequal" else "Tukey's method"


def short_aliases(term: Term) -> list[str]:
    """The main effects and two-factor interactions in a term's chain."""
    return [alias for alias in term.aliases if alias.count(":") < 2]


def level(factor: Factor, value: Level) -> str:
    """A level as it was given; a computed setting, to five digits."""
    if isinstance(value, float) and (factor.continuous or value not in factor.levels):
        value = float(f"{value:.5g}")
    return level_text(value)
