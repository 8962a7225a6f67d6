"""Resolution and aliases, derived from a two-level design's matrix.

A term's column is the product of its factors' -1/+1 columns. Two terms are aliased when their
columns are equal up to sign, and the resolution is the length of the shortest product that is
not balanced. A column is held as an integer with one bit per run, so a product is an XOR.

`coded` is (runs, factors). Rows that hold anything but -1 and +1 (centre points) are ignored.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from math import comb
from operator import xor

import numpy as np

Word = tuple[int, ...]

# The most terms that are searched for aliases: all of them up to 14 factors.
MAX_WORDS = 2**14


def _corners(coded: np.ndarray) -> np.ndarray:
    return (np.abs(coded) == 1).all(axis=1)


def _distinct(coded: np.ndarray) -> np.ndarray:
    coded = np.asarray(coded, dtype=float)
    return np.unique(coded[_corners(coded)], axis=0)


def _products(coded: np.ndarray, max_order: int) -> Iterator[tuple[Word, int]]:
    """Each word, shortest first, with the bits of the runs in which its column is -1."""
    columns = [int.from_bytes(np.packbits(c < 0, bitorder="little"), "little") for c in coded.T]
    for order in range(1, max_order + 1):
        for word in itertools.combinations(range(len(columns)), order):
            yield word, reduce(xor, (columns[i] for i in word))


def searchable_order(factors: int, limit: int = MAX_WORDS) -> int:
    """The highest order, 2 at least, up to which there are at most `limit` terms."""
    totals = itertools.accumulate(comb(factors, order) for order in range(1, factors + 1))
    return min(factors, max(2, sum(total <= limit for total in totals)))


def resolution(coded: np.ndarray) -> int | None:
    """The length of the shortest unbalanced product of columns; None for a full factorial."""
    coded = np.asarray(coded, dtype=float)
    coded = coded[_corners(coded)]
    runs, factors = coded.shape
    if len(_distinct(coded)) == 2**factors:
        return None
    return next(len(w) for w, bits in _products(coded, factors) if 2 * bits.bit_count() != runs)


def is_regular(coded: np.ndarray) -> bool:
    """Whether any two terms are either orthogonal or fully aliased."""
    cells = _distinct(coded)
    # The cells of a regular fraction are an affine space over GF(2), so they number 2^rank.
    basis: list[int] = []
    for _, bits in _products(cells * cells[0], 1):
        for other in basis:
            bits = min(bits, bits ^ other)
        if bits:
            basis.append(bits)
    return len(cells) == 2 ** len(basis)


def alias_classes(coded: np.ndarray, max_order: int) -> list[list[tuple[Word, int]]]:
    """Words grouped by column, each with its sign against the first, shortest word of its group.

    The first group is that of the mean, headed by the empty word.
    """
    cells = _distinct(coded)
    everywhere = 2 ** len(cells) - 1
    groups: dict[int, list[tuple[Word, int]]] = {0: [((), 1)]}
    for word, bits in _products(cells, max_order):
        key, sign = (bits ^ everywhere, -1) if bits & 1 else (bits, 1)
        groups.setdefault(key, []).append((word, sign))
    return [[(word, sign * group[0][1]) for word, sign in group] for group in groups.values()]


def term_name(word: Word, names: Sequence[str], sign: int = 1) -> str:
    return ("-" if sign < 0 else "") + ":".join(names[i] for i in word)


def alias_chains(coded: np.ndarray, names: Sequence[str], max_order: int = 2) -> list[list[str]]:
    """The chains of two or more terms up to `max_order`, such as ["D", "A:B", "-C:E"]."""
    groups = alias_classes(coded, max_order)[1:]
    return [[term_name(word, names, sign) for word, sign in g] for g in groups if len(g) > 1]


def confounded_with_blocks(
    coded: np.ndarray,
    names: Sequence[str],
    blocks: Sequence[Hashable],
    max_order: int | None = None,
) -> list[str]:
    """The terms whose column is constant within every block, and differs between blocks."""
    coded = np.asarray(coded, dtype=float)
    corners = _corners(coded)
    masks: dict[Hashable, int] = {}
    for run, block in enumerate(itertools.compress(blocks, corners)):
        masks[block] = masks.get(block, 0) | 1 << run
    constant = (0, sum(masks.values()))
    return [
        term_name(word, names)
        for word, bits in _products(coded[corners], max_order or searchable_order(len(names)))
        if bits not in constant and all(bits & mask in (0, mask) for mask in masks.values())
    ]


def largest_partial_alias(coded: np.ndarray) -> float:
    """The largest correlation short of 1 between a main effect and a two-factor interaction."""
    cells = _distinct(coded)
    sizes = np.abs(np.einsum("ri,rj,rk->ijk", cells, cells, cells, optimize=True)) / len(cells)
    return float(sizes[sizes < 1].max(initial=0))
