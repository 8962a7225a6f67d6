"""Lenth's (1989) standard error for an unreplicated two-level design.

If most effects are noise, 1.5 times their median size estimates their standard error. Effects
beyond 2.5 times that first estimate are taken to be real, and the median is taken again.
"""

from __future__ import annotations

import numpy as np

MIN_EFFECTS = 3


def pseudo_standard_error(effects: np.ndarray) -> tuple[np.ndarray, float]:
    """The PSE of `effects`, (..., effects), and its degrees of freedom."""
    sizes = np.sort(np.abs(effects), axis=-1)
    first = 1.5 * np.median(sizes, axis=-1, keepdims=True)
    kept = np.maximum((sizes < 2.5 * first).sum(axis=-1, keepdims=True), 1)
    middle = np.concatenate([(kept - 1) // 2, kept // 2], axis=-1)
    return 1.5 * np.take_along_axis(sizes, middle, axis=-1).mean(axis=-1), sizes.shape[-1] / 3
