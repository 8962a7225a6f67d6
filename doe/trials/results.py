"""From what a trial returned or printed to a record's metrics, lists and text."""

import csv
import json
import math
import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from doe.errors import did_you_mean
from doe.trials.messages import RunFailure

_OBJECT_START = re.compile(r'\{\s*"')


def sort_result(result: Any, required: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The record's `metrics`, `lists` and `text`. A bare number is the one required metric."""
    result = _unwrapped(result)
    if isinstance(result, numbers.Real) and len(required) == 1:
        result = {required[0]: result}
    if not isinstance(result, Mapping):
        example = ", ".join(f"'{name}': ..." for name in required)
        raise RunFailure(f"the trial returned {result!r:.60}; it should return {{{example}}}")
    kinds: dict[str, dict[str, Any]] = {"metrics": {}, "lists": {}, "text": {}}
    for name, value in _flattened(result):
        if isinstance(value, numbers.Real):
            kinds["metrics"][name] = plain(value + 0)  # a boolean counts as 0 or 1
        elif value is None:
            kinds["metrics"][name] = None
        else:
            value = plain(value)
            kinds["lists" if isinstance(value, list) else "text"][name] = value
    return kinds


def problem(kinds: Mapping[str, Mapping[str, Any]], required: Sequence[str]) -> str | None:
    metrics = kinds["metrics"]
    for name in required:
        if name in kinds["lists"] or name in kinds["text"]:
            return f"'{name}' is {'a list' if name in kinds['lists'] else 'text'}, not a number"
        if name not in metrics:
            return f"the run gave no metric '{name}'.{did_you_mean(name, metrics)}"
        if metrics[name] is None:
            return f"'{name}' is NaN, infinite or null"
    return None


def plain(value: Any, keep_non_finite: bool = False) -> Any:
    """Strict JSON. Other objects give only their type, since a repr can hold anything."""
    value = _unwrapped(value)
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        if math.isfinite(value):
            return float(value)
        return str(value) if keep_non_finite else None
    if isinstance(value, list | tuple | range):
        return [plain(item, keep_non_finite) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item, keep_non_finite) for key, item in value.items()}
    return f"<{type(value).__name__}>"


def _unwrapped(value: Any) -> Any:
    """numpy's and torch's arrays and scalars as Python values."""
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def _flattened(mapping: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", _unwrapped(value)


def last_json_object(text: str) -> dict[str, Any] | None:
    """It may span lines, and stand among other output."""
    decoder, found, position = json.JSONDecoder(), None, 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # An earlier object, or one inside this one, would be a different measurement.
            found, position = None, max(error.pos, start.end())
    return found


def from_patterns(text: str, patterns: Mapping[str, str]) -> dict[str, Any]:
    """The last match of each pattern."""
    matches = {name: re.findall(pattern, text, re.MULTILINE) for name, pattern in patterns.items()}
    return {name: _number(found[-1].strip(" ,;%\r")) for name, found in matches.items() if found}


def from_file(path: Path) -> dict[str, Any]:
    """A JSON object, or the last value of each name in a JSON Lines or CSV log."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".csv":
            rows = csv.DictReader(text.splitlines(), skipinitialspace=True)
            return {key: _number(cell) for row in rows for key, cell in row.items() if key and cell}
        chunks = filter(str.strip, text.splitlines()) if path.suffix == ".jsonl" else [text]
        return {key: value for chunk in chunks for key, value in json.loads(chunk).items()}
    except FileNotFoundError:
        raise RunFailure(f"the command wrote no {path.name} in its out_dir") from None
    except (ValueError, AttributeError, csv.Error) as error:
        raise RunFailure(f"{path.name} does not hold metrics by name: {error}") from None


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
