"""The one error type for input that the user can correct."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad input. Commands print its message, without a traceback, and exit with status 2."""


def did_you_mean(word: object, names: Iterable[str]) -> str:
    """A sentence to append to a message: the nearest valid name, or else all of them."""
    names = list(names)
    by_lower = {name.lower(): name for name in names}
    if close := get_close_matches(str(word).lower(), by_lower, n=1):
        return f" Did you mean '{by_lower[close[0]]}'?"
    return f" Valid names: {', '.join(names)}." if names else ""
