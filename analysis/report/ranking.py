"""Which terms and factors come first when there is no room for all."""

from collections.abc import Sequence

from analysis.factors import Factor
from analysis.results import Difference, Fit, Term


def by_size(terms: Sequence[Term]) -> list[Term]:
    return sorted(terms, key=lambda term: -term.sum_sq)


def leading_terms(terms: Sequence[Term], most: int) -> list[Term]:
    """At most `most` terms in their given order: main effects and blocks, then the largest."""
    ranked = sorted(by_size(terms), key=lambda term: len(term.factors) > 1)
    kept = {term.name for term in ranked[:most]}
    return [term for term in terms if term.name in kept]


def ranked_factors(fit: Fit) -> list[Factor]:
    """The factors by their largest term of one or two factors, and then by main effect."""

    def sizes(factor: Factor) -> tuple[float, float]:
        terms = [
            term for term in fit.terms if factor.name in term.factors and len(term.factors) < 3
        ]
        return (
            max((term.sum_sq for term in terms), default=0.0),
            sum(term.sum_sq for term in terms if len(term.factors) == 1),
        )

    return sorted(fit.factors, key=sizes, reverse=True)


def clearest(differences: Sequence[Difference], most: int) -> list[Difference]:
    """At most `most` differences in their given order: those with the smallest p-values."""
    order = sorted(range(len(differences)), key=lambda i: differences[i].estimate.p_value or 0)
    return [differences[i] for i in sorted(order[:most])]
