"""The `design:` section: fractions, screening and response-surface designs, and blocks."""

import math
import re
from collections.abc import Mapping

from doe.design.document import Entry, Switch, is_number
from doe.design.model import KINDS, SURFACES, Factor, Layout
from doe.errors import did_you_mean

SIZES = ("runs", "resolution", "generators")
OPTIONS = {
    "full": ("centre_points", "blocks"),
    "fraction": (*SIZES, "fold_over", "centre_points", "blocks"),
    "plackett-burman": ("runs", "fold_over", "centre_points", "blocks"),
    "central-composite": (*SIZES, "alpha", "centre_points", "blocks"),
    "box-behnken": ("centre_points", "blocks"),
}
KEYS = ("type", *SIZES, "fold_over", "centre_points", "alpha", "blocks")
ROMAN = {"III": 3, "IV": 4, "V": 5, "VI": 6, "VII": 7, "VIII": 8}


def parse_layout(entry: Entry, factors: Mapping[str, Factor], paired: bool) -> Layout:
    if isinstance(entry.value, str):
        entry = Entry({"type": entry.value}, entry.origins, entry.keys)
    if isinstance(entry.value, dict) and "center_points" in entry.value:
        respelt = {key.replace("center", "centre"): value for key, value in entry.value.items()}
        entry = Entry(respelt, entry.origins, entry.keys)
    given = entry.mapping(KEYS)
    sizes = [key for key in SIZES if key in given]
    kind = entry["type"].choice(KINDS, "fraction" if sizes else "full")
    for key, item in given.items():
        if key != "type" and key not in OPTIONS[kind]:
            raise item.error(f"a {kind} design takes only {', '.join(OPTIONS[kind])}, not '{key}'.")
    if len(sizes) > 1 or (kind == "fraction" and not sizes):
        raise entry.error("a fraction needs exactly one of 'runs', 'resolution' and 'generators'.")
    by_replicate = entry["blocks"].value == "replicates"
    blocks = 1 if by_replicate else entry["blocks"].whole(1)
    layout = Layout(
        kind=kind,
        runs=entry["runs"].whole(0),
        resolution=ROMAN.get(str(entry["resolution"].value).upper())
        or entry["resolution"].whole(0, least=3),
        generators=_generators(entry["generators"], factors),
        fold_over=_fold_over(entry["fold_over"], factors),
        # A second-order model may need a centre to be fitted at all.
        centre_points=entry["centre_points"].whole(1 if paired else 3)
        if kind in SURFACES
        else entry["centre_points"].whole(0, least=0),
        alpha=_alpha(entry["alpha"]),
        blocks=blocks,
        blocked=by_replicate or blocks > 1,
    )
    _check_factors(layout, entry, factors)
    return layout


def _check_factors(layout: Layout, entry: Entry, factors: Mapping[str, Factor]) -> None:
    two_level = layout.kind != "full" or layout.centre_points or layout.blocks > 1
    for name, factor in factors.items():
        if two_level and len(factor.levels) != 2:
            raise entry.error(
                f"this design needs two levels per factor, and '{name}' has {len(factor.levels)}."
            )
        if layout.kind in SURFACES and not factor.numeric:
            raise entry.error(f"a {layout.kind} design needs numbers as levels, unlike '{name}'.")
    if layout.centre_points and not any(factor.numeric for factor in factors.values()):
        raise entry["centre_points"].error("centre points need a factor with numbers as levels.")


def _factor_name(entry: Entry, name: str, factors: Mapping[str, Factor]) -> str:
    if name not in factors:
        raise entry.error(f"there is no factor '{name}'.{did_you_mean(name, factors)}")
    return name


def _generators(
    entry: Entry, factors: Mapping[str, Factor]
) -> dict[str, tuple[int, tuple[str, ...]]]:
    """`d: a*b*c` or `d: -a*b*c`: a sign, and the factors whose product gives the column."""
    generators: dict[str, tuple[int, tuple[str, ...]]] = {}
    for name, item in entry.mapping().items():
        text = item.text()
        words = [word.strip() for word in re.split(r"[*:]", text.lstrip("+-"))]
        parents = tuple(_factor_name(item, word, factors) for word in words)
        if len(set(parents)) < max(len(parents), 2) or set(parents) & set(entry.value):
            raise item.wrong("a product of two or more different factors that have no generator")
        if any(set(parents) == set(other) for _, other in generators.values()):
            raise item.error(f"'{name}' has another factor's generator, so the two are confounded.")
        generators[_factor_name(item, name, factors)] = (-1 if text[0] == "-" else 1, parents)
    if entry.value is not None and not generators:
        raise entry.wrong("lines such as 'd: a*b*c'")
    return generators


def _fold_over(entry: Entry, factors: Mapping[str, Factor]) -> tuple[str, ...]:
    if isinstance(entry.value, bool | Switch):
        return tuple(factors) if entry.switch() else ()
    return tuple(_factor_name(item, item.text(), factors) for item in entry.items())


def _alpha(entry: Entry) -> float | str:
    if not is_number(entry.value):
        return entry.choice(("face", "rotatable"), "face")
    if not 0 < entry.value < math.inf:
        raise entry.wrong("a positive number, 'face' or 'rotatable'")
    return float(entry.value)
