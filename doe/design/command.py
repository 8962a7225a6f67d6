"""The `command:` and `metrics:` keys."""

import re
import shlex
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from doe.design import template
from doe.design.document import Entry, is_number
from doe.design.model import Command
from doe.errors import did_you_mean

SHELL_WORDS = {"|", "||", "&", "&&", ";", ">", ">>", "<", "2>", "2>&1", "&>"}
SUPPLIED_TO_COMMANDS = ("seed", "out_dir", "device")


def parse_command(entry: Entry, metrics: Entry) -> Command:
    arguments = _arguments(entry)
    if metrics.value is None:
        return Command(arguments)
    metrics.mapping(("file", "regex"))
    if (metrics["file"].value is None) == (metrics["regex"].value is None):
        raise metrics.error("'metrics' takes either 'file' or 'regex'.")
    if metrics["regex"].value is not None:
        patterns = {name: _pattern(item) for name, item in metrics["regex"].mapping().items()}
        return Command(arguments, patterns=patterns)
    path = PurePath(metrics["file"].text().removeprefix("{out_dir}/"))
    if path.is_absolute() or ".." in path.parts or path.suffix not in (".json", ".jsonl", ".csv"):
        raise metrics["file"].wrong("a .json, .jsonl or .csv file inside {out_dir}")
    if not any(found.name == "out_dir" for _, found in template.placeholders(arguments, ())):
        raise entry.error("the metrics file is read from {out_dir}, which the command never uses.")
    return Command(arguments, metrics_file=str(path))


def _arguments(entry: Entry) -> tuple[str, ...]:
    if isinstance(entry.value, list):
        if not entry.value or not all(isinstance(a, str) or is_number(a) for a in entry.value):
            raise entry.wrong('a list of arguments, with placeholders in quotes: "{lr}"')
        return tuple(map(str, entry.value))
    try:
        # A backslash that ends a line survives YAML's folding as a backslash and a space.
        arguments = shlex.split(re.sub(r"\s\\\s+", " ", entry.text()))
    except ValueError as error:
        raise entry.error(f"the command cannot be split into arguments: {error}.") from None
    if word := next((word for word in arguments if word in SHELL_WORDS), None):
        raise entry.error(f"the command runs without a shell, so '{word}' belongs in a script.")
    if re.match(r"\w+=", arguments[0]):
        raise entry.error(f"the command runs without a shell: start it with 'env {arguments[0]}'.")
    return tuple(arguments)


def _pattern(entry: Entry) -> str:
    try:
        groups = re.compile(entry.text()).groups
    except re.error as error:
        raise entry.error(
            f"the regular expression for '{entry.name}' is broken: {error}."
        ) from None
    if groups != 1:
        raise entry.wrong(r"a regular expression with one group, such as 'loss: (\S+)'")
    return entry.text()


def check_placeholders(
    command: Command, entry: Entry, uses: Mapping[str, list[tuple[Entry, Any]]], needs_seed: bool
) -> None:
    """`uses` gives, for each parameter, every place that sets it and the value set there."""
    used = set()
    for argument, found in template.placeholders(command.arguments, uses):
        name = found.name
        used.add(name)
        if name not in uses and (name not in SUPPLIED_TO_COMMANDS or found.texts):
            hint = did_you_mean(name, [*uses, *SUPPLIED_TO_COMMANDS])
            raise entry.error(
                f"the command uses {{{name}}}, which is neither a factor nor fixed.{hint} "
                "For literal braces, write {{ and }}."
            )
        booleans = [isinstance(value, bool) for _, value in uses.get(name, ())]
        if found.texts and not all(booleans):
            raise entry.error(f"'{argument}' is a switch, so '{name}' must be off or on.")
        if any(booleans) and not found.texts and not template.takes_bare_boolean(argument):
            raise entry.error(
                f"'{name}' is a boolean, and argparse's type=bool would read 'false' as true. "
                f"Write {{--{name}}} for a flag or nothing, --{name}={{{name}?1:}} for type=bool, "
                f"or --{name} {{{name}?true:false}} for a program that reads those words."
            )
    for name, places in uses.items():
        if name not in used:
            raise places[0][0].error(f"the command never uses {{{name}}}, so it would do nothing.")
    if needs_seed and "seed" not in used:
        raise entry.error(
            "the command never uses {seed}, so its replicates may be identical. Pass it {seed}, "
            "or add 'unseeded: true' if the program draws a fresh seed by itself."
        )
