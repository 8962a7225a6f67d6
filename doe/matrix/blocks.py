"""Splitting a regular two-level design into blocks.

2^b blocks confound a group of 2^b - 1 contrasts. We take the group that holds no main effect, then
the fewest two-factor interactions, then the fewest of three factors, and so on.
"""

import heapq

import numpy as np

from doe.errors import InputError

MOST_RUNS = 4096
LONGEST_WORD = 12
SEARCH_SIZE = 100_000  # groups kept at each step, times runs: exhaustive up to 64 runs


def assign(matrix: np.ndarray, blocks: int) -> np.ndarray:
    """Each row's block, from 1. The rows must be in standard order."""
    runs = len(matrix)
    if blocks == 1:
        return np.ones(runs, dtype=int)
    if blocks.bit_count() != 1 or blocks > min(runs // 2, 32) or runs > MOST_RUNS:
        raise InputError(
            f"{runs} runs cannot be split into {blocks} blocks: it takes 2, 4, 8, 16 or 32 "
            f"blocks of two or more runs, and at most {MOST_RUNS} runs."
        )
    bits = range(runs.bit_length() - 1)
    columns = [sum(int(c[1 << bit] != c[0]) << bit for bit in bits) for c in matrix.T]
    group = _best_group(_penalties(columns, runs), blocks)
    if set(group) & set(columns):
        raise InputError(f"{blocks} blocks would hide a main effect. Use fewer, or more runs.")
    signs = [tuple((row & contrast).bit_count() % 2 for contrast in group) for row in range(runs)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(signs), start=1)}
    return np.array([numbers[key] for key in signs])


def _penalties(columns: list[int], runs: int) -> list[int]:
    """Per contrast, its numbers of words of length 1, 2, ... as the digits of one large number."""
    digit = len(columns) + 1  # bits: there are fewer than 2^k words
    longest = min(len(columns), LONGEST_WORD)
    penalties = [0] * runs
    penalties[0] = 1 << (digit * longest)
    for column in columns:
        penalties = [own + (penalties[c ^ column] >> digit) for c, own in enumerate(penalties)]
    return penalties


def _best_group(penalties: list[int], size: int) -> tuple[int, ...]:
    groups: list[tuple[int, ...]] = [(0,)]
    while len(groups[0]) < size:
        wider = {
            tuple(sorted((*group, *(contrast ^ member for member in group))))
            for group in groups
            for contrast in range(len(penalties))
            if contrast not in group
        }
        groups = heapq.nsmallest(
            SEARCH_SIZE // len(penalties),
            wider,
            key=lambda group: (sum(penalties[contrast] for contrast in group), group),
        )
    return groups[0]
