import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway

from analysis import api, tukey
from doe.errors import InputError


def test_unequal_is_the_default_and_follows_satterthwaite(factorial):
    table = factorial()
    table["y"] *= 1 + 4 * (table.a > 0)
    fit = api.fit(table)
    parts = table.groupby(["a", "b", "c"]).y.var() / 3 / 16
    term = fit.term("a:b")
    assert fit.errors == "unequal"
    assert term.effect == approx(2 * (table.y * table.a * table.b).mean())
    assert term.se == approx(np.sqrt(parts.sum()))
    assert term.error_df == approx(parts.sum() ** 2 / (parts**2 / 2).sum())
    assert term.ci_high == approx(term.effect + stats.t.ppf(0.975, term.error_df) * term.se)


def test_a_balanced_one_way_test_is_brown_forsythe_with_mehrotras_df(factorial):
    table = factorial(5, method=list("pqrs"))
    table["y"] *= 1 + 3 * (table.method == "p")
    expected = anova_oneway(table.y, table.method, use_var="bf")
    assert api.fit(table).term("method").p_value == approx(expected.pvalue)


def test_named_conditions_get_means_and_games_howell_differences(factorial):
    table = factorial(4, method=list("pqr"))
    groups = [rows.y for _, rows in table.groupby("method")]
    fit = api.fit(table)
    for mean, y in zip(fit.means, groups, strict=True):
        interval = stats.ttest_1samp(y, 0).confidence_interval()
        assert (mean.estimate.ci_low, mean.estimate.ci_high) == approx(tuple(interval))
    welch = stats.ttest_ind(groups[1], groups[0], equal_var=False)
    p = stats.studentized_range.sf(np.sqrt(2) * abs(welch.statistic), 3, welch.df)
    assert fit.pairwise[0].estimate.p_value == approx(p)


@pytest.mark.parametrize(("levels", "df"), [(3, 1), (3, 2.4), (8, 5), (30, 2), (5, 2000)])
def test_studentized_range_is_scipys(levels, df):
    t = tukey.critical(levels, np.array([df], dtype=float), 0.95)
    assert stats.studentized_range.sf(np.sqrt(2) * t, levels, df) == approx(0.05, rel=1e-6)


def test_paired_seeds_give_the_t_test_of_each_seeds_contrast(factorial):
    table = factorial(4)
    table["y"] += 5 * table.replicate + table.replicate * table.a
    term = api.fit(table, paired="replicate").term("a")
    expected = stats.ttest_1samp(2 * (table.y * table.a).groupby(table.replicate).mean(), 0)
    assert (term.p_value, term.error_df) == approx((expected.pvalue, 3))
    assert (term.ci_low, term.ci_high) == approx(tuple(expected.confidence_interval()))


def test_paired_many_level_test_is_greenhouse_geisser(factorial):
    table = factorial(5, method=list("pqrs"))
    wide = table.pivot(index="replicate", columns="method", values="y").to_numpy()
    centred = wide - wide.mean(axis=1, keepdims=True)
    covariance = np.cov(centred.T)
    df = np.trace(covariance) ** 2 / (covariance**2).sum()
    f = 5 * (centred.mean(axis=0) ** 2).sum() / np.trace(covariance)
    assert api.fit(table, paired="replicate").terms[0].p_value == approx(stats.f.sf(f, df, 4 * df))


def test_paired_contrasts_use_whole_seeds_or_fall_back(factorial):
    table = factorial()
    table.loc[0, "y"] = np.nan
    fit = api.fit(table, paired="replicate")
    assert (fit.errors, fit.n_runs, fit.term("a").error_df) == ("paired", 16, 1)
    table.loc[4, "y"] = np.nan
    fit = api.fit(table, paired="replicate")
    assert (fit.errors, fit.n_runs) == ("pooled", 22)
    assert "fall back to pooled" in fit.warnings[0]


def test_a_fall_back_after_failed_runs_is_said_first(factorial):
    table = factorial()
    table.loc[:1, "y"] = np.nan
    fit = api.fit(table)
    assert (fit.errors, fit.n_failed) == ("pooled", 2)
    assert "fall back to pooled" in fit.warnings[0]
    assert any("Type III" in note for note in fit.notes)


@pytest.mark.parametrize("options", [{}, {"errors": "pooled", "order": 1}, {"paired": "replicate"}])
def test_identical_replicates_get_no_p_values(factorial, options):
    table = factorial()
    table["y"] = 0.1 + 0.7 * table.a + 0.3 * table.a * table.b
    fit = api.fit(table, "y", **options)
    assert fit.term("a").effect == approx(1.4)
    assert {(term.p_value, term.ci_low) for term in fit.terms} == {(None, None)}
    assert "identical" in fit.warnings[0]


def test_a_constant_response_has_no_shares(factorial):
    fit = api.fit(factorial().assign(y=0.1), "y")
    assert (fit.errors, fit.r_squared, fit.terms[0].percent_variance) == ("none", None, None)


def test_an_unreplicated_grid_uses_its_highest_interaction_as_error(factorial):
    fit = api.fit(factorial(1, a=[1, 2, 3], b=list("wxyz")))
    assert ([t.name for t in fit.terms], fit.error.df) == (["a", "b"], 6)
    assert any("not seed noise" in note for note in fit.notes)


def test_the_summary_claims_only_what_survives_holm(factorial):
    fits = [api.fit(factorial(seed=seed).eval("y = y + 0.6 * a")) for seed in range(12)]
    for fit in fits:
        adjusted = multipletests([t.p_value for t in fit.terms], method="holm")[1]
        assert [t.p_holm for t in fit.terms] == approx(adjusted)
        claimed = any(sentence.startswith("a, from") for sentence in fit.summary)
        assert claimed == (adjusted[0] < 0.05)
    assert any(f.term("a").significant and not f.term("a").survives_holm for f in fits)


def test_balanced_variance_components_are_the_anova_estimates(factorial):
    table = factorial(2, a=[-1, 1], split=range(5))
    table["y"] += 3 * table.split + table.a * table.split
    fit = api.fit(table, random=["split"])
    by_split = 2 * (table.y * table.a).groupby(table.split).mean()
    assert fit.term("a").p_value == approx(stats.ttest_1samp(by_split, 0).pvalue, rel=1e-4)
    within = table.groupby(["a", "split"]).y.var().mean()
    variances = {c.name: c.variance for c in fit.components}
    assert variances["residual"] == approx(within, rel=1e-4)
    assert variances["split:a"] == approx((by_split.var() - within) / 2, rel=1e-4)


def test_a_random_factor_must_be_shared_by_runs(factorial):
    with pytest.raises(InputError, match="shared by several runs"):
        api.fit(factorial().assign(seed=range(24)), random=["seed"])


@pytest.fixture
def controlled(factorial):
    runs = factorial(a=[-1, 1], size=[64, 128]).eval("y = y + 30").assign(role="factorial")
    controls = factorial(seed=1, size=[64, 128]).eval("y = y + size / 4").assign(role="control")
    tuning = runs.assign(role="tuning", y=1e6)
    return runs, controls, pd.concat([runs, controls, tuning], ignore_index=True)


def test_control_and_tuning_rows_stay_out_of_the_fit(controlled):
    runs, _, table = controlled
    assert api.fit(table).to_frame().equals(api.fit(runs).to_frame())


def test_a_ratio_carries_the_noise_within_control_cells(controlled):
    runs, controls, table = controlled
    fit, level = api.fit(table, relative=True), controls.y.mean()
    ratio = runs.y.mean() / level
    of_runs = runs.groupby(["a", "size"]).y.var() / 3 / 16
    of_controls = ratio**2 * controls.groupby("size").y.var() / 3 / 4
    parts = np.append(of_runs, of_controls) / level**2
    assert fit.mean.value == approx(ratio)
    assert fit.mean.se == approx(np.sqrt(parts.sum()))
    assert fit.mean.df == approx(parts.sum() ** 2 / (parts**2 / 2).sum())
    assert fit.term("a").effect == approx(api.fit(runs).term("a").effect / level)


def test_unreplicated_controls_leave_the_mean_without_an_interval(controlled):
    runs, controls, _ = controlled
    fit = api.fit(pd.concat([runs, controls.iloc[:1]]), relative=True)
    assert fit.mean.ci_low is None
