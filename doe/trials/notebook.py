"""Handing workers a function object, which may have no file, as in a notebook."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle
import joblib

from doe.errors import InputError
from doe.identity import digest
from doe.trials.messages import TrialSpec


def trial_name(function: Callable[..., Any]) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def function_spec(function: Callable[..., Any], folder: Path) -> TrialSpec:
    name = trial_name(function)
    if _is_importable(function):
        return TrialSpec(name, None, folder)
    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:
        raise InputError(
            f"{name} uses something that cannot be sent to a worker: {error}"
        ) from None
    return TrialSpec(name, None, folder, pickled=pickled, fingerprint=_fingerprint(function, set()))


def _is_importable(value: Any) -> bool:
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    if module is None or module.__name__ == "__main__":
        return False
    return getattr(module, getattr(value, "__qualname__", ""), None) is value


def _fingerprint(value: Any, seen: set[int]) -> str:
    """A hash of a function with the helpers, classes and data that it refers to.

    Its pickle will not do: that holds line numbers and the cell's file name, new in each session.
    """
    if inspect.ismodule(value):
        return value.__name__
    if callable(value) and _is_importable(value):
        return trial_name(value)
    if value is None or isinstance(value, str | bytes | int | float):
        return digest(repr(value))
    if hasattr(value, "__array__") and not isinstance(value, type):
        return joblib.hash(value.detach().cpu().tolist() if hasattr(value, "detach") else value)
    if id(value) in seen:
        return "cycle"
    if (parts := _parts(value)) is None:
        return joblib.hash(cloudpickle.dumps(value))
    hashes = [_fingerprint(part, seen | {id(value)}) for part in parts]
    return digest(sorted(hashes) if isinstance(value, set | frozenset) else hashes)


def _parts(value: Any) -> list[Any] | None:
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
    if inspect.isfunction(value):
        used = sorted(_names(value.__code__) & value.__globals__.keys())
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        defaults = [value.__defaults__, value.__kwdefaults__]
        return [value.__code__, *defaults, *closure, *(value.__globals__[name] for name in used)]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, staticmethod | classmethod | property):
        return [value.fget if isinstance(value, property) else value.__func__]
    if isinstance(value, type):
        own = vars(value).items()
        return [value.__bases__, {k: v for k, v in own if k[0] != "_" or inspect.isfunction(v)}]
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    return [type(value), vars(value)] if getattr(value, "__dict__", None) else None


def _names(code: CodeType) -> set[str]:
    nested = (_names(item) for item in code.co_consts if isinstance(item, CodeType))
    return set(code.co_names).union(*nested)
