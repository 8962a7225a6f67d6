"""YAML 1.2 as plain values that remember their lines, so that errors can point at them."""

import io
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from doe.errors import InputError, did_you_mean

MAX_BYTES = 200_000
MAX_VALUES = 100_000
MAX_DEPTH = 30
SWITCHES = {"off": False, "on": True, "no": False, "yes": True}
TAG = "tag:yaml.org,2002:"
# No-break spaces, curly quotes and typeset minus signs silently turn a number into text.
PASTED = re.compile(r"^[\xa0“‘−–]|\xa0$|(?<=\de)[−–]")

Keys = tuple[str | int, ...]


class Switch(str):
    """An unquoted on, off, yes or no. Where it stands decides whether it is a boolean."""


@dataclass(frozen=True)
class Entry:
    """A value and its place: `origins` gives "file:line" for each path of keys."""

    value: Any
    origins: Mapping[Keys, str] = field(repr=False)
    keys: Keys = ()

    @property
    def origin(self) -> str:
        prefixes = (self.keys[:length] for length in range(len(self.keys), -1, -1))
        return next(self.origins[keys] for keys in prefixes if keys in self.origins)

    @property
    def name(self) -> str:
        return next((key for key in reversed(self.keys) if isinstance(key, str)), "the design")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.origin}: {message}")

    def wrong(self, expected: str) -> InputError:
        found = "empty" if self.value is None else repr(self.value)[:80]
        return self.error(f"'{self.name}' must be {expected}, but it is {found}.")

    def __getitem__(self, key: str) -> "Entry":
        """The entry under a key; its value is None if there is none."""
        return Entry((self.value or {}).get(key), self.origins, (*self.keys, key))

    def mapping(self, allowed: Iterable[str] | None = None) -> dict[str, "Entry"]:
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.wrong("made of 'name: value' lines")
        for key in self.value:
            if allowed is not None and key not in allowed:
                raise self[key].error(f"unknown key '{key}'.{did_you_mean(key, allowed)}")
        return {key: self[key] for key in self.value}

    def items(self) -> list["Entry"]:
        """The entries of a list. A lone value counts as a list of one."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [Entry(item, self.origins, (*self.keys, i)) for i, item in enumerate(self.value)]

    def text(self) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            raise self.wrong("text")
        return self.value.strip()

    def whole(self, default: int, least: int = 1) -> int:
        if self.value is None:
            return default
        if not is_number(self.value) or self.value % 1 or self.value < least:
            raise self.wrong(f"a whole number, {least} or more")
        return int(self.value)

    def switch(self, default: bool = False) -> bool:
        if self.value is None:
            return default
        if isinstance(self.value, Switch):
            return SWITCHES[self.value.lower()]
        if not isinstance(self.value, bool):
            raise self.wrong("true or false")
        return self.value

    def choice(self, options: Iterable[str], default: str) -> str:
        if self.value is None:
            return default
        word = str(self.value).strip().lower().replace("_", "-").replace(" ", "-")
        if word not in options:
            raise self.error(f"'{self.name}' cannot be '{word}'.{did_you_mean(word, options)}")
        return word


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def load(text: str, source: str) -> Entry:
    if len(text) > MAX_BYTES:
        raise InputError(f"{source}: a design file may have at most {MAX_BYTES:,} bytes.")
    try:
        root = YAML(typ="safe", pure=True).compose(text)
    except RecursionError:
        raise InputError(f"{source}: the YAML is nested too deeply.") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}:{mark.line + 1}" if mark else source
        parts = [getattr(error, "context", None), getattr(error, "problem", None)]
        problem = ", ".join(filter(None, parts)) or str(error).splitlines()[0]
        hint = " Indent with spaces, not tabs." if r"'\t'" in problem else ""
        hint += " The file has no-break spaces: retype them." * ("\xa0" in text)
        raise InputError(f"{where}: this is not valid YAML: {problem}.{hint}") from None
    origins: dict[Keys, str] = {(): source}
    return Entry(None if root is None else _Reader(source, origins).read(root, ()), origins)


class _Reader:
    """Turns nodes into values. It counts them, since aliases can expand without bound."""

    def __init__(self, source: str, origins: dict[Keys, str]) -> None:
        self.source, self.origins = source, origins
        self.count = 0
        self.scalars = YAML(typ="safe", pure=True).constructor

    def place(self, node: Node) -> str:
        return f"{self.source}:{node.start_mark.line + 1}"

    def read(self, node: Node, keys: Keys, depth: int = 0) -> Any:
        self.count += 1
        if self.count > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(
                f"{self.place(node)}: the YAML expands to more than {MAX_VALUES:,} values or "
                f"{MAX_DEPTH} layers. Check its aliases (*name)."
            )
        self.origins.setdefault(keys, self.place(node))
        kind = str(node.tag).removeprefix(TAG)
        if isinstance(node, SequenceNode) and kind == "seq":
            return [self.read(item, (*keys, i), depth + 1) for i, item in enumerate(node.value)]
        if isinstance(node, MappingNode) and kind == "map":
            return self.read_mapping(node, keys, depth + 1)
        if isinstance(node, ScalarNode) and kind in ("str", "timestamp", "value"):
            if node.style is None and (pasted := PASTED.search(node.value)):
                character = unicodedata.name(pasted[0]).lower()
                raise InputError(
                    f"{self.place(node)}: {node.value!r:.60} has a {character}, "
                    "as text pasted from a document does. Retype it, or put it in plain quotes."
                )
            self.count += len(node.value) // 100
            is_switch = node.style is None and node.value.lower() in SWITCHES
            return Switch(node.value) if is_switch else node.value
        if isinstance(node, ScalarNode) and kind in ("int", "float", "bool", "null"):
            try:
                return SafeConstructor.yaml_constructors[TAG + kind](self.scalars, node)
            except (ValueError, KeyError, IndexError):
                raise InputError(f"{self.place(node)}: '{node.value:.40}' is no {kind}.") from None
        raise InputError(f"{self.place(node)}: the YAML tag '{node.tag}' is not supported.")

    def read_mapping(self, node: MappingNode, keys: Keys, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise InputError(f"{self.place(key)}: a key must be a name. Quote text with {{ }}.")
            if key.value in own:
                raise InputError(f"{self.place(key)}: the key '{key.value}' is repeated.")
            self.origins[(*keys, key.value)] = self.place(key)
            own[key.value] = self.read(value, (*keys, key.value), depth)
        for merged in Entry(own.pop("<<", None), self.origins, (*keys, "<<")).items():
            own |= {key: entry.value for key, entry in merged.mapping().items() if key not in own}
        return own


def dump(value: Any) -> str:
    """YAML that `load` reads back as `value`, which may hold numpy values, tuples and paths."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Writer
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 100_000
    stream = io.StringIO()
    yaml.dump(value, stream)
    return stream.getvalue().removesuffix("...\n")  # which ends a lone scalar


class _Writer(SafeRepresenter):
    def represent_data(self, data: Any) -> Any:
        if hasattr(data, "tolist"):
            data = data.tolist()
        if isinstance(data, str | os.PathLike):
            misread = str(data).lower() in SWITCHES or PASTED.search(str(data))
            quoted = misread and not isinstance(data, Switch)
            return self.represent_scalar(TAG + "str", str(data), style="'" if quoted else None)
        if isinstance(data, list | tuple | range):
            return self.represent_sequence(TAG + "seq", list(data), flow_style=True)
        if isinstance(data, Mapping):
            return self.represent_mapping(TAG + "map", dict(data), flow_style=False)
        if data is not None and type(data) not in (bool, int, float):
            raise InputError(
                f"a design holds numbers, text, booleans, lists and mappings, not {data!r:.80}. "
                "Pass a name, and look the object up inside the trial."
            )
        return super().represent_data(data)

    def ignore_aliases(self, data: Any) -> bool:
        return True
