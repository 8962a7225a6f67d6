"""Regular two-level fractions, as a column number per factor (see `catalogue`)."""

from doe.design.model import Layout
from doe.errors import InputError
from doe.matrix.catalogue import GENERATORS


def choose_columns(layout: Layout, names: list[str]) -> list[int]:
    """A negative number stands for the column with its signs reversed."""
    factors = len(names)
    if layout.generators:
        base = [name for name in names if name not in layout.generators]
        columns = {name: 1 << bit for bit, name in enumerate(base)}
        for name, (sign, parents) in layout.generators.items():
            columns[name] = sign * sum(columns[parent] for parent in parents)
        return [columns[name] for name in names]
    fewest = factors.bit_length()
    if layout.runs:
        if layout.runs < 2**fewest:
            raise InputError(
                f"{factors} factors need a fraction of {2**fewest} runs or more, not {layout.runs}."
            )
        return minimum_aberration(factors, layout.runs.bit_length() - 1)
    if layout.resolution:
        for bits in range(fewest, factors):
            if shortest_word(chosen := minimum_aberration(factors, bits)) >= layout.resolution:
                return chosen
    return minimum_aberration(factors, factors)


def minimum_aberration(factors: int, bits: int) -> list[int]:
    """The best design in 2^bits runs, or the full factorial if that is no larger."""
    runs, base = 2**bits, [1 << bit for bit in range(min(bits, factors))]
    if factors <= bits:
        return base
    if factors == bits + 1:
        return [*base, runs - 1]
    if factors > runs // 2 and runs <= 64:
        # All odd products, then the best design of half the size laid on the even ones.
        odd = [c for c in range(runs) if c.bit_count() % 2 and c not in base]
        rest = minimum_aberration(factors - runs // 2, bits - 1)
        return base + odd + [c | (c.bit_count() % 2) << (bits - 1) for c in rest]
    if factors not in GENERATORS.get(runs, ()):
        raise InputError(
            f"the catalogue has no fraction of {factors} factors in {runs} runs. "
            "Ask for fewer runs or a lower resolution, or give 'generators'."
        )
    return base + [int(column) for column in GENERATORS[runs][factors].split()]


def shortest_word(columns: list[int]) -> int:
    """The resolution: the fewest columns whose product is constant. More than all, if none."""
    shortest, fewest_for = len(columns) + 1, {0: 0}
    for column in map(abs, columns):
        shortest = min(shortest, fewest_for.get(column, shortest) + 1)
        for product, count in list(fewest_for.items()):
            fewest_for[product ^ column] = min(
                fewest_for.get(product ^ column, count + 1), count + 1
            )
    return shortest
