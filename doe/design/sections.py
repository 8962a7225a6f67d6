"""The optional sections: controls, tuning, display, timeout and slurm."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Any

from doe.design.document import Entry, is_number
from doe.design.factors import fixed_value, level_values, parse_factors, parse_parameters
from doe.design.model import Controls, Display, Factor, Tuning
from doe.errors import did_you_mean

GOALS = ("minimise", "maximise", "minimize", "maximize")
SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
SLURM_NAMES = ("partition", "account", "interface")
SLURM_KEYS = (*SLURM_NAMES, "walltime", "gpus", "memory", "jobs", "setup", "options")


def parse_controls(entry: Entry) -> Controls | None:
    if not entry.mapping(("factors", "fixed", "replicates", "relative")):
        return None
    return Controls(
        factors=parse_factors(entry["factors"], fewest_levels=1),
        fixed=parse_parameters(entry["fixed"]),
        replicates=entry["replicates"].whole(0) or None,
        relative=tuple(item.text() for item in entry["relative"].items()),
    )


def parse_tuning(
    entry: Entry, factors: Mapping[str, Factor], fixed: Collection[str]
) -> Tuning | None:
    given = entry.mapping(("grid", *GOALS, "replicates", "where", "fixed"))
    if not given:
        return None
    goals = [goal for goal in GOALS if goal in given]
    grid = parse_factors(entry["grid"])
    if len(goals) != 1 or not grid:
        raise entry.error("'tuning' needs a 'grid', and a metric under 'minimise' or 'maximise'.")
    varied = {*factors, *(name for factor in factors.values() for name in factor.parameter_names)}
    where = {}
    for name, item in entry["where"].mapping().items():
        if name not in varied and name not in fixed:
            raise item.error(f"no factor sets '{name}'.{did_you_mean(name, [*varied, *fixed])}")
        typed = [level.value for level in item.items()] or [None]
        # A lone `no` may be the boolean, or the text of `[no, batch]`: accept either.
        where[name] = [*typed, *level_values(typed), *fixed_value(typed)]
    cheaper = parse_parameters(entry["fixed"])
    tuned = {name for factor in grid.values() for name in (factor.name, *factor.parameter_names)}
    if clash := (tuned | set(cheaper)) & varied or tuned & set(cheaper):
        raise entry.error(f"'{min(clash)}' cannot be set both here and by a factor or the grid.")
    if not where and (clash := tuned & set(fixed)):
        raise entry["grid"].error(f"'{min(clash)}' is both tuned and fixed.")
    return Tuning(
        grid=grid,
        metric=entry[goals[0]].text(),
        minimise=goals[0].startswith("min"),
        replicates=entry["replicates"].whole(1),
        where=where,
        fixed=cheaper,
    )


def parse_display(entry: Entry) -> dict[str, Display]:
    display = {}
    for name, item in entry.mapping().items():
        if isinstance(item.value, str):
            display[name] = Display(item.text())
            continue
        given = item.mapping(("label", "unit", "lower_is_better"))
        display[name] = Display(
            label=item["label"].text() if "label" in given else name,
            unit=item["unit"].text() if "unit" in given else None,
            lower_is_better=item["lower_is_better"].switch()
            if "lower_is_better" in given
            else None,
        )
    return display


def parse_duration(entry: Entry) -> float | None:
    """Seconds, from a number of them, `90m`, `2h`, `1.5d` or `02:30:00`."""
    if entry.value is None:
        return None
    text, seconds = str(entry.value).strip().lower(), 0.0
    if is_number(entry.value):
        seconds = entry.value
    elif match := re.fullmatch(r"(\d*\.?\d+) *(s|min|m|h|d|)", text):
        seconds = float(match[1]) * SECONDS[match[2]]
    elif match := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        days, hours, minutes, rest = (int(part or 0) for part in match.groups())
        seconds = ((days * 24 + hours) * 60 + minutes) * 60 + rest
    if not 0 < seconds < math.inf:
        raise entry.wrong("a time such as 90 (seconds), 45m, 2h or 02:30:00")
    return seconds


def parse_slurm(entry: Entry) -> dict[str, Any] | None:
    given = entry.mapping(SLURM_KEYS)
    if not given:
        return None
    if is_number(entry["walltime"].value) or "walltime" not in given:
        raise entry["walltime"].wrong("a time with its unit, such as 8h or 08:00:00")
    names = {key: str(entry[key].value) for key in SLURM_NAMES if key in given}
    return names | {
        "walltime": parse_duration(entry["walltime"]),
        "gpus": entry["gpus"].whole(0, least=0),
        "memory": entry["memory"].text() if "memory" in given else "8GB",
        "jobs": entry["jobs"].whole(4),
        "setup": [line.text() for line in entry["setup"].items()],
        "options": [line.text() for line in entry["options"].items()],
    }
