"""From a YAML document to a `Design`. Nothing here imports or runs the trial."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from doe.design import document, sections
from doe.design.command import check_placeholders, parse_command
from doe.design.document import Entry
from doe.design.factors import parse_factors, parse_parameters
from doe.design.layout import parse_layout
from doe.design.model import RESERVED_COLUMNS, Controls, Design, Factor, Parameters

KEYS = (
    *("trial", "command", "metrics", "unseeded", "factors", "fixed", "replicates", "response"),
    *("seed", "seeds", "design", "controls", "tuning", "display", "timeout", "slurm"),
)


def parse_design(root: Entry, folder: Path, text: str | None = None) -> Design:
    """`text` is what a study stores of the design; by default, the document written out."""
    given = root.mapping(KEYS)
    if ("trial" in given) == ("command" in given):
        raise root.error("a design needs either 'trial: file.py:function' or 'command: ...'.")
    for key in ("metrics", "unseeded"):
        if key in given and "trial" in given:
            raise root[key].error(f"'{key}' applies to a 'command', not to a 'trial'.")
    command = parse_command(root["command"], root["metrics"]) if "command" in given else None
    factors = parse_factors(root["factors"])
    if not factors:
        raise root["factors"].error("the design needs 'factors', each as 'name: [low, high]'.")
    fixed = parse_parameters(root["fixed"])
    _check_not_both(factors, root["fixed"])
    seeds = root["seeds"].choice(("independent", "paired"), "independent")
    controls = sections.parse_controls(root["controls"])
    tuning = sections.parse_tuning(root["tuning"], factors, fixed)

    uses: dict[str, list[tuple[Entry, Any]]] = defaultdict(list)
    _note_uses(uses, root["factors"], factors, root["fixed"], fixed)
    if controls:
        entry = root["controls"]
        _check_not_both(controls.factors, entry["fixed"])
        _note_uses(uses, entry["factors"], controls.factors, entry["fixed"], controls.fixed)
    if tuning:
        entry = root["tuning"]
        _note_uses(uses, entry["grid"], tuning.grid, entry["fixed"], tuning.fixed)

    design = Design(
        trial=shlex.join(command.arguments) if command else _trial_name(root["trial"]),
        command=command,
        factors=factors,
        fixed=fixed,
        responses=_responses(root["response"], factors, controls),
        replicates=root["replicates"].whole(1),
        seed=root["seed"].whole(0, least=0),
        seeds=seeds,
        layout=parse_layout(root["design"], factors, seeds == "paired"),
        controls=controls,
        tuning=tuning,
        display=sections.parse_display(root["display"]),
        timeout=sections.parse_duration(root["timeout"]),
        slurm=sections.parse_slurm(root["slurm"]),
        folder=folder,
        text=document.dump(root.value) if text is None else text,
        origins={name: places[0][0].origin for name, places in uses.items()}
        | {f"/{key}": root[key].origin for key in KEYS},
    )
    if command:
        if root["unseeded"].switch() and design.seeds == "paired":
            raise root["seeds"].error("paired seeds need a command that takes {seed}.")
        needs_seed = design.replicates > 1 and not root["unseeded"].switch()
        check_placeholders(command, root["command"], uses, needs_seed)
    return design


def _trial_name(entry: Entry) -> str:
    place, _, function = (part.strip() for part in entry.text().rpartition(":"))
    is_file = place.endswith(".py")
    if not (is_file or re.fullmatch(r"[\w.]+", place)) or not re.fullmatch(r"[\w.<>]+", function):
        raise entry.wrong("'module:function' or 'file.py:function'")
    return f"{posixpath.normpath(place) if is_file else place}:{function}"


def _check_not_both(factors: Mapping[str, Factor], fixed: Entry) -> None:
    for name, entry in fixed.mapping().items():
        if name in factors:
            raise entry.error(f"'{name}' is both a factor and fixed.")


def _note_uses(
    uses: dict[str, list[tuple[Entry, Any]]],
    factors_entry: Entry,
    factors: Mapping[str, Factor],
    fixed_entry: Entry,
    fixed: Parameters,
) -> None:
    for name, factor in factors.items():
        entry = factors_entry[name]
        named = isinstance(entry.value, dict) and "levels" not in entry.value
        for level in factor.levels:
            for parameter, value in factor.parameters(level).items():
                uses[parameter].append((entry[str(level)] if named else entry, value))
    for name, value in fixed.items():
        uses[name].append((fixed_entry[name], value))


def _responses(
    entry: Entry, factors: Mapping[str, Factor], controls: Controls | None
) -> tuple[str, ...]:
    names = [item.text() for item in entry.items()]
    if not names:
        raise entry.error("the design needs a 'response': the name of the metric to analyse.")
    for name in names:
        if name in factors or name in RESERVED_COLUMNS:
            raise entry.error(f"the response '{name}' has a factor's name or a reserved one.")
        if "," in name:
            raise entry.error(f"put several responses in brackets: 'response: [{name}]'.")
    ratios = [f"{metric}_ratio" for metric in controls.relative] if controls else []
    return tuple(dict.fromkeys([name for name in ratios if name not in names] + names))
