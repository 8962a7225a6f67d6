import itertools

import numpy as np
import pytest
from scipy.linalg import circulant

from doe import aliases

PB12 = np.vstack([circulant([1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1]), -np.ones(11)])


def full(k):
    return np.array(list(itertools.product([-1, 1], repeat=k)))


def test_a_half_fraction_has_its_textbook_chains_with_or_without_a_centre():
    half = np.column_stack([full(3), -full(3).prod(axis=1)])
    for coded in half, np.vstack([half, half, np.zeros(4)]):
        assert (aliases.resolution(coded), aliases.is_regular(coded)) == (4, True)
        chains = [["A:B", "-C:D"], ["A:C", "-B:D"], ["A:D", "-B:C"]]
        assert aliases.alias_chains(coded, "ABCD") == chains


def test_a_full_factorial_has_no_aliases():
    assert aliases.resolution(full(4)) is None
    assert aliases.alias_chains(full(4), "ABCD", 4) == []


def test_plackett_burman_is_aliased_by_thirds_until_folded():
    assert (aliases.resolution(PB12), aliases.is_regular(PB12)) == (3, False)
    assert aliases.largest_partial_alias(PB12) == pytest.approx(1 / 3)
    assert aliases.resolution(np.vstack([PB12, -PB12])) == 4


def test_blocks_confound_their_generators_and_the_product():
    a, b, c = full(3).T
    blocks = list(zip(a * b, a * c, strict=True))
    assert aliases.confounded_with_blocks(full(3), "ABC", blocks) == ["A:B", "A:C", "B:C"]


@pytest.mark.parametrize("seed", range(10))
def test_resolution_is_the_shortest_constant_product(seed):
    rng = np.random.default_rng(seed)
    extra = [full(5)[:, rng.choice(5, rng.integers(2, 6), False)].prod(axis=1) for _ in range(2)]
    coded = np.column_stack([full(5), *extra])
    words = (word for n in range(1, 8) for word in itertools.combinations(range(7), n))
    shortest = next(word for word in words if np.ptp(coded[:, word].prod(axis=1)) == 0)
    assert aliases.resolution(coded) == len(shortest)
