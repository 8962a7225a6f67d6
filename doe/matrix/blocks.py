"""Splitting a regular two-level design into blocks."""

import numpy as np

from doe.errors import InputError


def assign(matrix: np.ndarray, blocks: int) -> np.ndarray:
    if blocks > 1:
        raise InputError("blocks are not available yet.")
    return np.ones(len(matrix), dtype=int)
