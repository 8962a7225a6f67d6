"""Regular two-level fractions."""

from doe.design.model import Layout
from doe.errors import InputError


def choose_columns(layout: Layout, names: list[str]) -> list[int]:
    raise InputError("fractions are not available yet.")
