import hashlib
import itertools
from collections import Counter
from math import comb

import numpy as np
import pytest

from doe.design.model import Layout
from doe.errors import InputError
from doe.matrix import coded
from doe.matrix.catalogue import GENERATORS


def build(factors, kind="fraction", **options):
    return coded.build(Layout(kind, **options), [f"x{i}" for i in range(factors)])


def word_counts(matrix):
    """Words of length 1, 2, ..., from the rows alone, by the MacWilliams identities."""
    runs, k = matrix.shape
    weights = Counter((matrix != matrix[0]).sum(axis=1).tolist())

    def krawtchouk(j, w):
        return sum((-1) ** i * comb(w, i) * comb(k - w, j - i) for i in range(j + 1))

    return [sum(n * krawtchouk(j, w) for w, n in weights.items()) // runs for j in range(1, k + 1)]


def resolution(matrix):
    return next((j for j, count in enumerate(word_counts(matrix), 1) if count), np.inf)


def two_level(count):
    return "{" + ", ".join(f"{name}: [1.0, 3.0]" for name in "abcdefghijkl"[:count]) + "}"


@pytest.mark.parametrize("runs", [4, 8, 16, 32, 64, 128, 256, 512])
def test_every_fraction_is_orthogonal_and_of_the_highest_known_resolution(runs):
    # The most factors at resolution V, VI, ..., from the tables of best binary linear codes.
    most = {16: [5], 32: [6, 6], 64: [8, 7, 7], 128: [11, 9, 8, 8]}
    most |= {256: [17, 12, 9, 9, 9], 512: [23, 18, 11, 10, 10, 10]}
    limits = [runs - 1, runs // 2, *most.get(runs, [])]
    for k in range(runs.bit_length(), runs if runs <= 64 else max(GENERATORS[runs]) + 1):
        matrix, _ = build(k, runs=runs)
        assert np.array_equal(matrix.T @ matrix, runs * np.eye(k))
        assert len(np.unique(matrix, axis=0)) == runs
        assert resolution(matrix) == 2 + sum(k <= limit for limit in limits)


@pytest.mark.parametrize("runs", [8, 16])
def test_no_small_fraction_has_less_aberration(runs):
    full, _ = build(runs - 1, runs=runs)
    bits = runs.bit_length() - 1
    for k in range(bits + 1, runs):
        choices = itertools.combinations(range(bits, runs - 1), k - bits)
        best = min(word_counts(full[:, [*range(bits), *added]]) for added in choices)
        assert word_counts(build(k, runs=runs)[0]) == best


@pytest.mark.parametrize(
    ("k", "runs", "published"),  # Chen, Sun and Wu (1993), from words of length 3
    [
        (9, 32, [0, 6, 8, 0, 0]),
        (21, 32, [40, 220, 641, 1608]),
        (28, 32, [112, 707, 3024, 11536]),
        (13, 64, [0, 14, 28, 24, 24]),
        (20, 64, [0, 125, 256, 480]),
    ],
)
def test_larger_fractions_have_the_published_word_lengths(k, runs, published):
    assert word_counts(build(k, runs=runs)[0])[2 : 2 + len(published)] == published


@pytest.mark.parametrize(
    ("k", "asked", "runs"),
    [
        (7, 3, 8),
        (8, 4, 16),
        (9, 4, 32),
        (5, 5, 16),
        (8, 5, 64),
        (11, 5, 128),
        (4, 5, 16),
        (7, 7, 64),
    ],
)
def test_a_resolution_gets_the_fewest_runs_that_reach_it(k, asked, runs):
    matrix, _ = build(k, resolution=asked)
    assert len(matrix) == runs
    assert resolution(matrix) >= asked


def test_a_run_budget_is_never_exceeded():
    assert [len(build(5, runs=budget)[0]) for budget in (8, 20, 32, 1000)] == [8, 16, 32, 32]


def test_generators_may_name_any_factors_and_a_sign(runs_of):
    runs = runs_of(two_level(4), design="{generators: {a: -b*c*d}}")
    assert len({run.id for run in runs}) == 8
    assert all(np.prod([level - 2 for level in run.levels.values()]) == -1 for run in runs)


@pytest.mark.parametrize("runs", coded.PLACKETT_BURMAN_RUNS)
def test_plackett_burman_columns_are_balanced_and_orthogonal(runs):
    matrix, _ = build(runs - 1, "plackett-burman")
    with_mean = np.column_stack([np.ones(runs), matrix])
    assert np.array_equal(with_mean.T @ with_mean, runs * np.eye(runs))


def test_folding_over_lifts_resolution_three_to_four():
    matrix, blocks = build(7, runs=8, fold_over=tuple(f"x{i}" for i in range(7)), blocks=2)
    assert (resolution(matrix[blocks == 1]), resolution(matrix)) == (3, 4)


@pytest.mark.parametrize(
    ("k", "blocks", "lengths"),  # Montgomery's suggested blocking arrangements
    [
        (3, 2, [3]),
        (4, 4, [2, 3, 3]),
        (5, 4, [3, 3, 4]),
        (6, 8, [3, 3, 3, 3, 4, 4, 4]),
        (7, 8, [4] * 7),
    ],
)
def test_blocks_hide_only_the_longest_interactions_possible(k, blocks, lengths):
    matrix, block = build(k, "full", blocks=blocks)
    assert np.bincount(block)[1:].tolist() == [2**k // blocks] * blocks
    words = (list(word) for n in range(1, k + 1) for word in itertools.combinations(range(k), n))
    hidden = [word for word in words if np.ptp(matrix[block == 1][:, word].prod(axis=1)) == 0]
    assert [len(word) for word in hidden] == lengths


def test_blocks_run_one_after_another(runs_of):
    runs = runs_of(two_level(3), design="{blocks: 2}", replicates=2)
    assert [run.block for run in runs] == sorted([1, 2, 3, 4] * 4)


@pytest.mark.parametrize(("k", "runs"), [(3, 12), (4, 24), (5, 40), (6, 48), (7, 56)])
def test_box_behnken_has_its_published_size_and_fits_a_quadratic(k, runs):
    matrix = np.vstack([build(k, "box-behnken")[0], np.zeros(k)])
    linear = np.column_stack([np.ones(runs + 1), matrix])
    model = [a * b for a, b in itertools.combinations_with_replacement(linear.T, 2)]
    assert np.linalg.matrix_rank(np.array(model)) == len(model)


def test_a_rotatable_composite_in_natural_units(runs_of):
    factors = "{lr: {levels: [1e-4, 1e-2], log: true}, width: [100, 200]}"
    runs = runs_of(factors, design="{type: central-composite, alpha: rotatable}")
    assert Counter(run.role for run in runs) == {"factorial": 8, "centre": 3}
    assert len({run.seed for run in runs}) == 11
    assert {run.levels["width"] for run in runs} == {79, 100, 150, 200, 221}
    expected = [10 ** (-3 + code) for code in (-(2**0.5), -1, 0, 1, 2**0.5)]
    assert sorted({run.levels["lr"] for run in runs}) == pytest.approx(expected, rel=1e-9)


def test_centre_points_stand_at_both_levels_of_a_factor_without_a_middle(runs_of):
    runs = runs_of("{a: [1.0, 2.0], b: [x, z]}", design="{centre_points: 2}")
    centres = Counter(tuple(run.levels.values()) for run in runs if run.role == "centre")
    assert centres == {(1.5, "x"): 2, (1.5, "z"): 2}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{runs: 8}", "full"),
        ("{runs: 8}", "{runs: 8, fold_over: true}"),
        ("full", "{blocks: 4}"),
        ("{runs: 16, centre_points: 2}", "{type: central-composite, runs: 16, blocks: 2}"),
    ],
)
def test_a_design_that_grows_reuses_every_run(runs_of, before, after):
    small, large = (runs_of(two_level(5), design=d, replicates=2) for d in (before, after))
    assert {run.id for run in small} <= {run.id for run in large}


@pytest.mark.parametrize(
    ("factors", "design", "message"),
    [
        (two_level(8), "{runs: 8}", "16 runs or more"),
        (two_level(7), "{runs: 8, blocks: 2}", "hide a main effect"),
        (two_level(3), "{blocks: 3}", "cannot be split"),
        (two_level(4), "{runs: 8, fold_over: true}", "repeat the same runs"),
        (two_level(4), "{type: central-composite, runs: 8}", "resolution V"),
        (two_level(4), "{generators: {c: a*b, d: b*a}}", "confounded"),
        (two_level(2), "box-behnken", "3 to 7 factors"),
        (two_level(2), "{type: central-composite, alpha: 3}", "star point would set 'a' to -1"),
        (two_level(2), "{centre_points: 2}\nseeds: paired", "would be identical"),
        ("{a: [1, 2]}", "{centre_points: 1}", "integer: false"),
        ("{a: [1, 2, 3], b: [1, 2]}", "{runs: 4}", "two levels per factor"),
        ("{a: [x, z], b: [1, 5]}", "central-composite", "needs numbers"),
    ],
)
def test_an_impossible_design_is_refused_with_its_cause(runs_of, factors, design, message):
    with pytest.raises(InputError, match=rf"^d.yaml:\d+: .*{message}"):
        runs_of(factors, design=design)


def test_matrices_stay_as_stored_studies_were_planned_with_them():
    """Here the expected value is simply the first release's: a change would hide finished runs."""
    built = [build(k, runs=n) for n in (4, 8, 16, 32, 64) for k in range(2, n)]
    built += [build(k, runs=n) for n in (128, 256, 512) for k in GENERATORS[n]]
    built += [build(n - 1, "plackett-burman") for n in coded.PLACKETT_BURMAN_RUNS]
    built += [build(k, runs=32, blocks=b) for k in range(5, 10) for b in (2, 4, 8)]
    rows = [sorted(np.column_stack(pair).astype(int).tolist()) for pair in built]
    assert hashlib.sha256(str(rows).encode()).hexdigest()[:16] == "5fa8effbd4783966"
