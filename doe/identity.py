"""Run ids and seeds. Stored studies depend on every byte hashed here, so none of it may change.

A *series* is all repeats of one trial at one set of parameters. A run's id hashes its series and
its repeat number; so does its seed, except that paired seeds leave the parameters out.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any


def canonical(value: Any) -> str:
    """One spelling per value: keys sorted, and `1`, `1.0` and `1e0` alike, but not `true`."""
    return json.dumps(_whole_floats_as_ints(value), sort_keys=True, separators=(",", ":"))


def digest(*values: Any) -> str:
    return hashlib.sha256(canonical(values).encode()).hexdigest()[:16]


def series_id(trial: str, parameters: Mapping[str, Any], seed: int, mode: str, stream: str) -> str:
    return digest("series", trial, parameters, seed, mode, stream)


def run_id(series: str, repeat: int) -> str:
    return digest("run", series, repeat)


def run_seed(series: str, repeat: int) -> int:
    """31 bits, so that a script may add a rank to it or store it in a signed integer."""
    return int(digest("seed", series, repeat), 16) >> 33


def _whole_floats_as_ints(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, list | tuple):
        return [_whole_floats_as_ints(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _whole_floats_as_ints(item) for key, item in value.items()}
    return value
