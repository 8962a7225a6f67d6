"""A command's placeholders.

The command is split into arguments first and filled in afterwards, so a level is never split or
interpreted, whatever it contains.

    {lr}                      the value
    {--amp}                   this flag if the boolean `amp` is on, else nothing
    {amp?--fp16}              the same with any text
    {amp?--fp16:--fp32}       one text for on, another for off
    {{ and }}                 literal braces
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_HYDRA_OVERRIDE = re.compile(r"[^-][^=]*=")


@dataclass(frozen=True)
class Placeholder:
    name: str
    texts: tuple[str, str] | None = None  # for on and for off


def _placeholder(body: str, names: Collection[str]) -> Placeholder:
    if "?" in body:
        name, _, choices = body.partition("?")
        on, _, off = choices.partition(":")
        return Placeholder(name.strip(), (on, off))
    if body.startswith("-"):
        name = body.lstrip("-")
        return Placeholder(name if name in names else name.replace("-", "_"), (body, ""))
    return Placeholder(body.strip())


def placeholders(
    arguments: Sequence[str], names: Collection[str]
) -> Iterator[tuple[str, Placeholder]]:
    """Each placeholder, with the argument that it stands in."""
    for argument in arguments:
        for match in _FIELD.finditer(argument):
            if match[1] is not None:
                yield argument, _placeholder(match[1], names)


def takes_bare_boolean(argument: str) -> bool:
    """Hydra reads `key=false` rightly; argparse's `type=bool` reads any word as true."""
    return bool(_HYDRA_OVERRIDE.match(argument))


def render(arguments: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    def fill(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        placeholder = _placeholder(match[1], values)
        if placeholder.texts:
            return placeholder.texts[0 if values[placeholder.name] else 1]
        return _argument_text(values[placeholder.name])

    rendered = []
    for argument in arguments:
        text = _FIELD.sub(fill, argument)
        is_flag = any(found.texts for _, found in placeholders([argument], values))
        if text or not is_flag:
            rendered.append(text)
    return rendered


def _argument_text(value: Any) -> str:
    if value is None or isinstance(value, bool | list | dict):
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return str(value)
