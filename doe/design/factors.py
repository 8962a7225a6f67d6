"""Factors, their levels and fixed parameters."""

import json
import math
from typing import Any

from doe.design.document import SWITCHES, Entry, Switch, is_number
from doe.design.model import RESERVED_COLUMNS, SUPPLIED, Factor, Level, Parameters, in_powers_of_ten
from doe.identity import canonical


def parse_parameters(entry: Entry) -> Parameters:
    parameters = {}
    for name, item in entry.mapping().items():
        _check_name(item, SUPPLIED)
        if item.value is None and " " in name:
            raise item.error(f"'{name}' has no value. Write it as 'name: value'.")
        parameters[name] = fixed_value(item.value)
    return parameters


def fixed_value(value: Any) -> Any:
    if isinstance(value, list):
        return [fixed_value(item) for item in value]
    if isinstance(value, dict):
        return {key: fixed_value(item) for key, item in value.items()}
    if isinstance(value, Switch):
        return SWITCHES[value.lower()] if value.lower() in ("on", "off") else str(value)
    return value


def level_values(values: list[Any]) -> list[Any]:
    """`[off, on]` and `[no, yes]` are booleans, while the `no` of `[no, batch]` is text."""
    if all(isinstance(value, Switch | bool) for value in values):
        return [SWITCHES[value.lower()] if isinstance(value, Switch) else value for value in values]
    return [str(value) if isinstance(value, Switch) else fixed_value(value) for value in values]


def parse_factors(entry: Entry, fewest_levels: int = 2) -> dict[str, Factor]:
    factors: dict[str, Factor] = {}
    setters: dict[str, str] = {}
    for name, item in entry.mapping().items():
        _check_name(item, (*RESERVED_COLUMNS, *SUPPLIED))
        if ":" in name:
            raise item.error(
                f"a factor's name cannot have ':', which marks interactions: '{name}'."
            )
        named = isinstance(item.value, dict) and "levels" not in item.value
        factor = factors[name] = _named_conditions(item) if named else _listed_levels(item)
        if len(factor.levels) < fewest_levels:
            raise item.error(
                f"the factor '{name}' needs two or more levels, with commas between them: "
                f"'{name}: [low, high]'. A single value belongs under 'fixed'."
            )
        _check_distinct(factor, item)
        for parameter in sorted(factor.parameter_names):
            if setters.setdefault(parameter, name) != name:
                raise item.error(f"'{setters[parameter]}' and '{name}' both set '{parameter}'.")
    return factors


def _check_name(entry: Entry, reserved: tuple[str, ...]) -> None:
    if entry.name in reserved:
        hint = " Each run gets its own seed; 'replicates' says how many." * (entry.name == "seed")
        raise entry.error(f"the name '{entry.name}' is reserved.{hint}")
    if not entry.name or not entry.name.isprintable() or entry.name != entry.name.strip():
        raise entry.error(f"the name {entry.name!r} is empty or has invisible characters.")


def _named_conditions(entry: Entry) -> Factor:
    items = entry.mapping()
    if any(not isinstance(item.value, dict | None) for item in items.values()):
        raise entry.wrong("a list of levels, {levels: [...]}, or 'name: {parameter: value}' lines")
    conditions: dict[Level, Parameters] = {
        label: parse_parameters(item) for label, item in items.items()
    }
    return Factor(entry.name, tuple(items), tuple(items), conditions=conditions)


def _listed_levels(entry: Entry) -> Factor:
    name, log, integer = entry.name, False, None
    listed = entry
    if isinstance(entry.value, dict):
        options = entry.mapping(("levels", "log", "integer"))
        listed, log = entry["levels"], entry["log"].switch()
        integer = entry["integer"].switch() if "integer" in options else None
    typed = [item.value for item in listed.items()]
    values = level_values(typed)
    if any(isinstance(value, dict) for value in values):
        raise entry.error(
            f"a level of '{name}' is a mapping. Give each such level a name, on a line of its own "
            "and without a dash: 'small: {width: 64, depth: 2}'."
        )
    if any(isinstance(value, float) and math.isnan(value) for value in values):
        raise entry.error(f"a level of '{name}' is NaN.")
    labels = tuple(_label(value) for value in typed)
    # A table cell cannot hold a list, takes None for a missing value, and True for 1.
    mixed = any(map(is_number, values)) and any(isinstance(value, bool) for value in values)
    by_label = [
        value is None or isinstance(value, list) or (mixed and isinstance(value, bool))
        for value in values
    ]
    levels, conditions = list(values), {}
    for i, label in enumerate(labels):
        if by_label[i]:
            levels[i], conditions[label] = label, {name: values[i]}
    if integer is None:
        integer = all(type(level) is int for level in levels)
    elif integer:
        if not all(is_number(level) and level % 1 == 0 for level in levels):
            raise entry.error(
                f"'{name}' is an integer factor, so its levels must be whole numbers."
            )
        levels = [int(level) for level in levels]
    factor = Factor(name, tuple(levels), labels, log, integer, conditions)  # type: ignore[arg-type]
    if log and not (factor.numeric and min(levels) > 0):
        raise entry.error(f"'{name}' is on a log scale, so its levels must be positive numbers.")
    return factor


def _label(value: Any) -> str:
    if isinstance(value, bool | list):
        return json.dumps(value, ensure_ascii=False)
    return in_powers_of_ten(value) or str(value)


def _check_distinct(factor: Factor, entry: Entry) -> None:
    seen: dict[str, str] = {}
    for level, label in zip(factor.levels, factor.labels, strict=True):
        key = canonical(factor.parameters(level))
        if key in seen:
            raise entry.error(
                f"the levels {seen[key]} and {label} of '{factor.name}' are the same."
            )
        seen[key] = label
    if len(set(factor.labels)) < len(factor.labels):
        raise entry.error(f"two levels of '{factor.name}' differ only in being quoted.")
