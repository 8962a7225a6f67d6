"""What factors, terms and settings are called: as users type them, or as a paper prints them."""

from collections.abc import Mapping
from dataclasses import dataclass

from analysis.factors import Factor, Level, level_text
from analysis.results import Fit, Term
from doe.privacy import shareable_default

ALIASES_SHOWN = 2


@dataclass(frozen=True)
class Names:
    """With `paper`, display names and typographic signs; without, the names of the design file."""

    fit: Fit
    paper: bool = True

    @property
    def arrow(self) -> str:
        return " → " if self.paper else " -> "

    @property
    def response(self) -> str:
        response = self.fit.response
        name = response.label if self.paper else response.name
        detail = response.scale or response.unit
        return f"{name} ({detail})" if detail else name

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

    def settings(self, settings: Mapping[str, Level]) -> str:
        known = {factor.name: factor for factor in self.fit.factors}
        return ", ".join(
            f"{self.factor(name)} = {level(known[name], value)}"
            if name in known
            else f"{name} = {level_text(value)}"
            for name, value in settings.items()
        )

    def term(self, term: Term, directed: bool = True) -> str:
        """A main effect with its direction, and an aliased term as one chain."""
        if term.kind == "block":
            confounded = self._shortened(term.aliases, ", ")
            return f"{term.name} (confounded with {confounded})" if confounded else term.name
        if term.kind == "quadratic" and self.paper:
            name = self.factor(term.factors[0]) + "²"
        elif directed and len(term.factors) == 1 and term.df == 1:
            name = self.direction(term.factors[0])
        elif term.factors and self.paper:
            name = " × ".join(map(self.factor, term.factors))
        else:
            name = term.name
        return f"{name} = {self._shortened(term.aliases, ' = ')}" if term.aliases else name

    @property
    def fixed(self) -> str:
        """The fixed settings. Reports are passed on, so a secret among them is hidden."""
        shown = shareable_default("", dict(self.fit.fixed))
        return ", ".join(f"{name} = {level_text(value)}" for name, value in shown.items())

    def _shortened(self, aliases: tuple[str, ...], separator: str) -> str:
        more = ["…" if self.paper else "..."] if len(aliases) > ALIASES_SHOWN else []
        return separator.join([*map(self._alias, aliases[:ALIASES_SHOWN]), *more])

    def _alias(self, alias: str) -> str:
        parts = alias.removeprefix("-").split(":")
        if not self.paper or not set(parts) <= {factor.name for factor in self.fit.factors}:
            return alias
        return ("−" if alias.startswith("-") else "") + " × ".join(map(self.factor, parts))


def level(factor: Factor, value: Level) -> str:
    """A level as it was given; a computed setting of a continuous factor, to five digits."""
    if factor.continuous and isinstance(value, float):
        return level_text(float(f"{value:.5g}"))
    return level_text(value)
