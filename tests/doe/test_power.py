import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.power import TTestPower

from analysis import api
from doe import power

CUBE = np.array(list(itertools.product([-1, 1], repeat=3)))
CENTRED = np.vstack([CUBE, np.zeros((3, 3))])
GRID = np.array(list(itertools.product(range(3), range(4))))


def test_power_is_that_of_welchs_test_and_below_the_textbooks():
    layout = power.Layout(np.array([[-1], [1]]), 3, np.array([1.0, 3.0]))
    effect = power.detectable_effect(layout)
    low, high = np.random.default_rng(5).normal(size=(2, 3, 50_000))
    p = stats.ttest_ind(3 * high + effect, low, equal_var=False).pvalue
    assert (p < 0.05).mean() == approx(0.8, abs=0.015)


def test_paired_power_is_that_of_a_t_test_on_the_seeds():
    expected = TTestPower().power(1.5 / np.sqrt(4 / 8), 4, 0.05)
    assert power.power(power.Layout(CUBE, 4, 1.0, paired=True), 1.5) == approx(expected)


def test_replicates_needed_is_the_first_number_that_is_enough():
    layout = power.Layout(CUBE, 3, 1.0)
    needed = power.replicates_needed(layout, 0.8)
    before, at = (power.power(replace(layout, replicates=r), 0.8) for r in (needed - 1, needed))
    assert before < 0.8 <= at
    assert power.replicates_needed(replace(layout, paired=True), 1e-3) is None


@pytest.mark.parametrize("coded", [CUBE, CENTRED, GRID, CUBE[3:5, :1]], ids=len)
@pytest.mark.parametrize("replicates", [1, 2])
@pytest.mark.parametrize("blocked", [False, True])
def test_the_planned_error_model_is_the_one_that_the_analysis_uses(coded, replicates, blocked):
    table = pd.DataFrame(np.tile(coded, (replicates, 1))).add_prefix("x")
    factors = list(table)
    table["block"] = table.index // len(coded) * blocked
    table["y"] = np.random.default_rng(0).normal(size=len(table))
    layout = power.Layout(coded, replicates, 1.0, blocked=blocked)
    fit = api.fit(table, "y", factors=factors)
    assert power.error_model(layout) == fit.errors
    if fit.errors == "pooled" and fit.terms[0].df == 1:
        shift, df = np.sqrt(np.count_nonzero(coded[:, 0]) * replicates) / 2, fit.error.df
        expected = stats.ncf.sf(stats.f.ppf(0.95, 1, df), 1, df, shift**2)
        assert power.power(layout, 1.0) == approx(expected)


def test_observed_noise_ignores_gaps_and_what_paired_seeds_share():
    values = np.array([[1, 5, 2], [3, 9, np.nan]])
    assert power.observed_sd(values) ** 2 == approx([2, 8, 5])
    assert power.observed_sd(values[:1]) is None
    rng = np.random.default_rng(0)
    paired = rng.normal(size=(4000, 4)) + 10 * rng.normal(size=(4000, 1))
    assert power.observed_sd(paired, paired=True) == approx(np.ones(4), abs=0.05)
