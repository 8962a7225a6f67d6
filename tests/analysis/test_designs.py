"""What is estimated from each shape of design, and what is said about the rest."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from analysis import api
from analysis.as_json import to_json
from doe.errors import InputError


def names(fit):
    return [term.name for term in fit.terms]


def failed_checks(fit):
    return {check.name: check.message for check in fit.checks if not check.passed}


def test_a_chain_is_one_row_with_signs(factorial):
    fit = api.fit(factorial().eval("d = -a * b * c"))
    assert names(fit) == ["a", "b", "c", "d", "a:b", "a:c", "a:d"]
    assert fit.term("a:b").aliases == ("-c:d",)
    assert "resolution IV" in fit.design


def test_an_empty_cell_drops_only_the_terms_that_need_it(factorial):
    table = factorial(a=list("pqr"), b=[0, 1], c=[0, 1]).query("not (a == 'p' and b == 1)")
    fit = api.fit(table)
    assert names(fit) == ["a", "b", "c", "a:c", "b:c"]
    assert any("Not estimable" in note and "a:b" in note for note in fit.notes)


def test_a_large_interaction_is_split_by_level(factorial):
    table = factorial().eval("y = y + 5 * a * b")
    found = {(d.factor, *d.at.items()): d.estimate.value for d in api.fit(table).simple_effects}
    means = table.groupby(["b", "a"]).y.mean()
    assert found["a", ("b", -1)] == approx(means[-1, 1] - means[-1, -1])


def test_factors_left_out_are_not_replicates_in_silence(factorial):
    fit = api.fit(factorial(), factors=["a", "b"])
    assert fit.errors == "pooled"
    assert "differ in c" in fit.warnings[0]


def test_a_random_search_is_refused_or_fitted_as_a_surface():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"lr": 10 ** rng.uniform(-5, -1, 40), "opt": rng.choice(["p", "q"], 40)})
    table["loss"] = (np.log10(table.lr) + 3) ** 2 + (table.opt == "p") + rng.normal(0, 0.01, 40)
    with pytest.raises(InputError, match=r"lr takes 40 values.*--surface"):
        api.fit(table)
    best = api.fit(table, surface=True, goal="min").best
    assert best.settings == {"lr": approx(1e-3, rel=0.02), "opt": "q"}
    assert best.pi_low < best.estimate.ci_low < 0 < best.estimate.ci_high < best.pi_high


def test_one_at_a_time_runs_give_main_effects_and_no_tests():
    table = pd.DataFrame({"a": [0, 1, 0, 0], "b": [0, 0, 1, 0], "c": [0, 0, 0, 1]})
    fit = api.fit(table.assign(y=[1.0, 3.0, 4.0, 0.5]))
    assert [term.effect for term in fit.terms] == approx([2, 3, -0.5])
    assert fit.errors == "none"


def test_too_few_settings_are_refused_with_the_reason():
    table = pd.DataFrame({"a": list("pqrp"), "b": list("xyzy"), "y": [1.0, 2.0, 4.0, 8.0]})
    with pytest.raises(InputError, match="need at least 5 different settings"):
        api.fit(table, factors=["a", "b"])


@pytest.mark.parametrize(("sign", "kind"), [(1, "minimum"), (-1, "saddle")])
def test_a_surface_finds_its_stationary_point(factorial, sign, kind):
    table = factorial(2, u=[0.0, 1.0, 2.0], v=[10.0, 20.0, 30.0])
    table["y"] = 1e-6 * table.y + (table.u - 1.5) ** 2 + sign * ((table.v - 18) / 10) ** 2
    assert api.fit(table).surface is None
    fit = api.fit(table, surface=True)
    assert (fit.surface.kind, fit.surface.inside) == (kind, True)
    assert fit.surface.stationary.settings == approx({"u": 1.5, "v": 18}, rel=1e-4)
    uphill = np.array([-1, 0.4 * sign]) / np.hypot(1, 0.4)
    assert list(fit.surface.steepest_ascent.values()) == approx(uphill, rel=1e-4)
    assert fit.lowest.settings == approx({"u": 1.5, "v": 18 if sign > 0 else 30}, rel=1e-4)


def test_box_behnken_and_log_centre_points_are_recognised(factorial):
    grid = factorial(1, a=[-1, 0, 1], b=[-1, 0, 1], c=[-1, 0, 1])
    assert api.fit(grid.query("abs(a) + abs(b) + abs(c) in (0, 2)")).surface is not None
    corners = factorial(lr=[1e-4, 1e-2], size=[32, 128])
    centre = factorial(seed=1, lr=[1e-3], size=[64])
    curvature = api.fit(pd.concat([corners, centre])).term("curvature")
    assert curvature.effect == approx(centre.y.mean() - corners.y.mean())


def test_the_prediction_interval_is_the_textbook_one(factorial):
    table = factorial()
    best = api.fit(table, errors="pooled", goal="max").best
    cells = table.groupby(["a", "b", "c"]).y
    half = stats.t.ppf(0.975, 16) * np.sqrt(cells.var().mean() * (1 + 1 / 3))
    assert best.pi_high == approx(cells.mean().max() + half)


def test_clean_data_passes_every_check_and_each_fault_is_found(factorial):
    table = factorial(8).eval("y = y + 50")
    table["run_order"] = np.random.default_rng(1).permutation(len(table))
    assert len(api.fit(table).checks) == 5
    assert not failed_checks(api.fit(table))
    faults = {
        "variance": table.y + 9 * (table.y - 50) * (table.a > 0),
        "outliers": table.y + 12 * (table.index == 5),
        "normality": np.sign(table.y - 50) + table.y / 100,
        "drift": table.y + table.run_order / 10,
        "scale": np.exp(table.y / 5 + table.a + table.b),
    }
    for name, y in faults.items():
        assert name in failed_checks(api.fit(table.assign(y=y), "y"))


def test_failures_at_one_level_are_pointed_out(factorial):
    table = factorial()
    table.loc[(table.b == 1) & (table.replicate == 1), "y"] = np.nan
    assert "cluster at b = 1: 4 of its 12" in failed_checks(api.fit(table))["failures"]


def test_transforms_are_fits_on_that_scale(factorial):
    table = factorial()
    effect = approx(api.fit(table).term("a").effect)
    assert api.fit(table.assign(y=np.exp(table.y)), transform="log").term("a").effect == effect
    percent = table.assign(y=100 / (1 + np.exp(-table.y)))
    assert api.fit(percent, transform="logit").term("a").effect == effect
    with pytest.raises(InputError, match="above 0"):
        api.fit(table, transform="log")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_any_subset_of_runs_gets_least_squares_or_a_refusal_in_any_row_order(factorial, seed):
    rng = np.random.default_rng(seed)
    levels = {name: list(range(rng.choice([2, 2, 3]))) for name in "abcd"[: rng.integers(1, 5)]}
    table = factorial(rng.integers(1, 4), seed, **levels).eval("y = y + 9")
    table = table.sample(
        max(2, int(len(table) * rng.uniform(0.2, 1.2))), replace=True, random_state=seed
    ).drop_duplicates()
    extras = [{}, {"paired": "replicate"}, {"block": "replicate"}, {"random": "replicate"}]
    options = {"response": "y", "factors": list(levels), **extras[seed % 4]}
    try:
        fit = api.fit(table, **options)
    except InputError:
        return
    assert "NaN" not in json.dumps(json.loads(to_json([fit])))
    assert fit.name in repr(fit)
    if fit.errors != "mixed":
        assert (fit.runs.residual**2).sum() == approx(fit.error.sum_sq, abs=1e-9)
        reverse = api.fit(table[::-1], **options)
        pd.testing.assert_frame_equal(reverse.to_frame(), fit.to_frame(), atol=1e-9)
