"""Associative retrieval (Ba et al. 2016): given `c9k8j3f1??c`, answer 9."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

DIGITS, LETTERS = 10, 26
QUESTION_MARK = DIGITS + LETTERS
SYMBOLS = QUESTION_MARK + 1  # digits, then letters, then "?"
SIZES = (100_000, 10_000, 20_000)  # training, validation, test


@cache
def strings(pairs: int) -> list[tuple[Tensor, Tensor]]:
    """(symbols, answer) for training, validation and test; the same in every run."""
    random, count = np.random.RandomState(0), sum(SIZES)
    keys = DIGITS + random.rand(count, LETTERS).argsort(1)[:, :pairs]  # no key twice
    values = random.randint(DIGITS, size=(count, pairs))
    asked = np.arange(count), random.randint(pairs, size=count)
    symbols = np.full((count, 2 * pairs + 3), QUESTION_MARK)
    symbols[:, : 2 * pairs : 2], symbols[:, 1 : 2 * pairs : 2] = keys, values
    symbols[:, -1] = keys[asked]
    columns = (torch.from_numpy(column).long().split(SIZES) for column in (symbols, values[asked]))
    return list(zip(*columns, strict=True))
