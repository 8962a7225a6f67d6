"""Choose the terms that the runs can estimate.

Terms enter one order at a time. Of fully aliased terms the shortest stands for its chain. A term
that blocks or empty cells leave inestimable is dropped, with the interactions that contain it.
If the rest of an order cannot be told apart from each other, all of that order stays out, since
keeping some would make the result depend on the order of the columns.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from analysis.factors import Factor
from analysis.model import Coded, Model, Word, word_columns, word_df, word_name
from analysis.options import Options, resolve
from analysis.words import listed
from doe import aliases
from doe.errors import InputError

# Higher interactions stay out of a default model once its fit would take more than a few seconds.
DEFAULT_WORK = 2100**3  # rows × columns²
MAX_WORK = 4200**3
MAX_ENTRIES = 25_000_000  # rows × columns
LISTED_ALIASES = 1024  # every term of up to 10 factors
TOLERANCE = 1e-7

Chains = dict[Word, list[tuple[Word, int]]]


@dataclass(frozen=True, eq=False)
class Points:
    """The distinct rows of the design."""

    coded: Coded
    centre: np.ndarray
    blocks: np.ndarray  # (rows, blocks - 1), summing to zero over blocks

    def __len__(self) -> int:
        return len(self.centre)

    def matrix(self, model: Model) -> np.ndarray:
        matrix = model.matrix(self.coded, self.centre)
        matrix[:, model.width - model.block_df :] = self.blocks
        return matrix


@dataclass
class _Selection:
    """The terms taken so far, with an orthonormal basis of their columns."""

    points: Points
    basis: np.ndarray
    words: list[Word] = field(default_factory=list)
    confounded: list[Word] = field(default_factory=list)
    inestimable: list[Word] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.block_basis = self.basis

    def add(self, columns: np.ndarray) -> bool:
        """Extend the basis, if the columns are independent of it and of each other."""
        new = _independent(_outside(columns, self.basis))
        if new is not None:
            self.basis = np.hstack([self.basis, new])
        return new is not None

    def add_together(self, words: Sequence[Word]) -> list[Word]:
        """Take one order's estimable terms. Returns them if they cannot all be taken."""
        taken = {}
        for word in words:
            if any(set(lost) < set(word) for lost in self.inestimable):
                continue
            columns = word_columns(word, self.points.coded)
            between_blocks = np.abs(_outside(columns, self.block_basis)).max() < TOLERANCE
            if between_blocks and np.ptp(columns, axis=0).all():
                self.confounded.append(word)
            elif _independent(_outside(columns, self.basis)) is None:
                self.inestimable.append(word)
            else:
                taken[word] = columns
        if taken and not self.add(np.hstack(list(taken.values()))):
            return list(taken)
        self.words += taken
        return []


def _outside(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return columns - basis @ (basis.T @ columns)


def _independent(columns: np.ndarray) -> np.ndarray | None:
    """An orthonormal basis of the columns, or None if they are dependent."""
    if columns.shape[1] > len(columns):
        return None
    basis, triangle = np.linalg.qr(columns)
    return basis if np.abs(np.diag(triangle)).min() > TOLERANCE else None


def choose(
    factors: tuple[Factor, ...], points: Points, options: Options
) -> tuple[Model, list[str]]:
    """The model, and notes on what it could not hold."""
    surface = any(factor.continuous for factor in factors)
    grid = math.prod(len(factor.levels) for factor in factors)
    complete = len(points) == grid and not (surface or points.blocks.size or points.centre.any())
    chains = {} if complete else _alias_chains(factors, points)
    width = 1 + points.blocks.shape[1]
    refuse_large(len(points), width + sum(factor.df for factor in factors))
    base = np.column_stack([np.ones(len(points)), points.blocks])
    selection = _Selection(points, np.linalg.qr(base)[0])
    curvature = bool(points.centre.any()) and selection.add(points.centre[:, None].astype(float))

    notes, asked = [], bool(options.terms or options.order)
    if options.terms:
        stages: Iterator[list[Word]] = iter([_parse(options.terms, factors)])
    else:
        stages = _stages(factors, chains, options.order or (2 if surface else len(factors)))
    for index, stage in enumerate(stages):
        width += sum(word_df(word, factors) for word in stage)
        if asked:
            refuse_large(len(points), min(width, len(points)))
        if index and _too_large(len(points), width, MAX_WORK if asked else DEFAULT_WORK):
            notes.append(f"Interactions of {len(stage[0])} or more factors are too many to fit.")
            break
        if complete:
            selection.words += stage
            continue
        tangled = selection.add_together(stage)
        if index == 0 and (tangled or selection.inestimable):
            raise InputError(_refusal(tangled or selection.inestimable, factors, len(points)))
        if tangled:
            notes.append(_tangled_note(tangled, factors, points))
            if not surface:
                break
        if selection.basis.shape[1] == len(points) and not points.blocks.size:
            if index == 0 and not options.terms:
                notes += _partial_aliasing(factors, points)
            break

    if not selection.words:
        raise InputError("Every factor changes only between blocks, so no effect can be estimated.")
    if selection.inestimable:
        names = listed([word_name(word, factors) for word in selection.inestimable])
        notes.append(
            f"Not estimable from these cells, and taken to be zero with every interaction that "
            f"contains them: {names}."
        )
    named = {w: _alias_names(w, chains, factors) for w in selection.words + selection.confounded}
    confounded = [name for w in selection.confounded for name in (word_name(w, factors), *named[w])]
    confounded = [name.removeprefix("-") for name in confounded]
    model = Model(
        factors, tuple(selection.words), curvature, points.blocks.shape[1], named, tuple(confounded)
    )
    return model, notes


def _too_large(rows: int, columns: int, work: int) -> bool:
    return rows * columns * min(rows, columns) > work or rows * columns > MAX_ENTRIES


def refuse_large(rows: int, columns: int) -> None:
    if _too_large(rows, columns, MAX_WORK):
        raise InputError(
            f"A model of {columns:,} coefficients on {rows:,} cells is too large. "
            "Use a lower --order, or fewer factors or blocks."
        )


def _alias_chains(factors: tuple[Factor, ...], points: Points) -> Chains:
    """For the two-level factors: each word's whole chain, leader first."""
    binary = [i for i, factor in enumerate(factors) if factor.two_level]
    if not binary:
        return {}
    coded = np.hstack([points.coded[i] for i in binary]).round(9)
    chains: Chains = {}
    for group in aliases.alias_classes(coded, aliases.searchable_order(len(binary))):
        chain = [(tuple(binary[i] for i in word), sign) for word, sign in group]
        chains |= {word: chain for word, _ in chain}
    return chains


def _split(word: Word, factors: tuple[Factor, ...]) -> tuple[Word, Word]:
    """A word's two-level factors, and its others."""
    binary = tuple(i for i in word if factors[i].two_level)
    return binary, tuple(i for i in word if i not in binary)


def _stages(factors: tuple[Factor, ...], chains: Chains, order: int) -> Iterator[list[Word]]:
    """The leaders of alias chains, order by order, and then a surface's squares."""
    for size in range(1, min(order, aliases.searchable_order(len(factors))) + 1):
        stage = []
        for word in itertools.combinations(range(len(factors)), size):
            binary, _ = _split(word, factors)
            if binary not in chains or chains[binary][0][0] == binary:
                stage.append(word)
        if stage:
            yield stage
    if order > 1 and (squares := [(i, i) for i, f in enumerate(factors) if f.continuous]):
        yield list(squares)


def _alias_names(word: Word, chains: Chains, factors: tuple[Factor, ...]) -> tuple[str, ...]:
    binary, others = _split(word, factors)
    chain = dict(chains.get(binary, []))
    longest = max(len(word), aliases.searchable_order(len(factors), LISTED_ALIASES))
    return tuple(
        ("" if sign == chain[binary] else "-") + word_name(tuple(sorted(alias + others)), factors)
        for alias, sign in chain.items()
        if alias != binary and 0 < len(alias + others) <= longest
    )


def _parse(terms: Sequence[str], factors: tuple[Factor, ...]) -> list[Word]:
    names = [factor.name for factor in factors]
    words = set()
    for term in terms:
        squared = term.endswith("^2") and term not in names
        parts = [term] if term in names else [term[:-2]] * 2 if squared else term.split(":")
        word = tuple(sorted(names.index(resolve(part, names, "factor")) for part in parts))
        if len(set(word)) < len(word) and not (squared and factors[word[0]].continuous):
            raise InputError(f"The term {term} needs a continuous factor: see --surface.")
        words.add(word)
    return sorted(words, key=lambda word: (len(word), len(set(word)) < len(word), word))


def _refusal(words: list[Word], factors: tuple[Factor, ...], cells: int) -> str:
    needed = 1 + sum(word_df(word, factors) for word in words)
    names = listed([word_name(word, factors) for word in words])
    if needed > cells:
        cause = f"they need at least {needed} different settings, and there are {cells}"
    else:
        cause = "some of them change only together with others, or with the blocks"
    return (
        f"The effects of {names} cannot be told apart: {cause}. "
        "Run more settings, or choose fewer with --factors."
    )


def _tangled_note(words: list[Word], factors: tuple[Factor, ...], points: Points) -> str:
    if len(set(words[0])) < len(words[0]):
        return "The squared terms cannot be told apart from these points, so they are left out."
    if len(words[0]) == 2 and (partial := _partial_aliasing(factors, points)):
        return partial[0]
    return (
        f"Interactions of {len(words[0])} or more factors cannot all be estimated from these "
        "cells. They are taken to be zero; any that is not will bias the effects shown."
    )


def _partial_aliasing(factors: tuple[Factor, ...], points: Points) -> list[str]:
    """A note for a model of main effects alone, unless its alias chains already say it all."""
    if len(factors) == 1:
        return []
    size = ""
    if all(factor.two_level for factor in factors):
        coded = np.hstack(points.coded).round(9)
        if aliases.is_regular(coded):
            return []
        largest = aliases.largest_partial_alias(coded)
        if largest == 0:
            return ["Two-factor interactions are partly aliased with each other and left out."]
        size = f" (correlation up to {largest:.2f})"
    return [
        f"Main effects are partially aliased with two-factor interactions{size}, which these "
        "cells cannot estimate: a real interaction will bias several effects."
    ]
