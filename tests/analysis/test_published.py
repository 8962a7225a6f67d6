"""Published data sets give their published answers, with no column named."""

import pandas as pd
import pytest
from pytest import approx

from analysis import api


@pytest.fixture
def fit(reference):
    return lambda name, **options: api.analyse(reference(name), **options)[0]


def column(fit, field, names=None):
    return [getattr(t, field) for t in (map(fit.term, names.split()) if names else fit.terms)]


def test_fast_weights_case_study(fit):
    default = fit("fast_weights_2x3_r3")
    effects = [0.060, 0.388, 0.227, 0.069, 0.103, -0.021, -0.059]
    assert column(default, "effect") == approx(effects, abs=5e-4)
    assert default.mean.value == approx(1.2058, abs=5e-5)
    term = default.term("DE")
    assert (term.ci_high - term.effect, term.error_df) == approx((0.1428, 4.476), rel=5e-4)
    assert [t.name for t in default.terms if t.significant] == ["DE", "HS"]
    pooled = fit("fast_weights_2x3_r3", errors="pooled", confidence=0.9)
    assert pooled.term("DE").ci_high - term.effect == approx(0.0936, abs=5e-5)
    assert [t.name for t in pooled.terms if t.significant] == ["DE", "HS", "LN:HS"]


def test_fast_weights_shares_are_rs_and_the_published_ones_halve_the_error(fit):
    result = fit("fast_weights_2x3_r3")
    from_r = [1.3075138, 55.6224627, 19.0182719, 1.7599262, 3.8996435, 0.1686559, 1.2742192]
    assert column(result, "percent_variance") == approx(from_r, abs=1e-6)
    assert result.error.percent_variance == approx(16.9493068)
    sums = [*column(result, "sum_sq"), result.error.sum_sq / 2]
    published = [1.429, 60.773, 20.779, 1.923, 4.261, 0.184, 1.392, 9.259]
    assert [100 * part / sum(sums) for part in sums] == approx(published, abs=5e-4)


def test_jain_memory_and_cache(fit):
    result = fit("jain_memory_cache_2x2_r3")
    assert [result.mean.value, *column(result, "coefficient")] == approx([41, 21.5, 9.5, 5])
    assert [*column(result, "sum_sq"), result.error.sum_sq] == approx([5547, 1083, 300, 102])


def test_jain_saturated_fraction(fit):
    result = fit("jain_2x7m4")
    shares = [37.26, 4.47, 43.40, 6.75, 0, 8.07, 0.03]
    assert column(result, "percent_variance") == approx(shares, abs=5e-3)
    for name, alias in {"D": "A:B", "E": "A:C", "F": "B:C", "G": "A:B:C"}.items():
        assert alias in result.term(name).aliases


def test_plasma_etch(fit):
    result = fit("montgomery_plasma_etch_2x3_r2", errors="pooled")
    effects = column(result, "effect", "gap gas_flow power gap:power")
    assert effects == approx([-101.625, 7.375, 306.125, -153.625])
    gap = result.term("gap")
    assert (gap.se / 2, gap.p_value) == approx((11.865, 0.002679), rel=2e-4)


def test_filtration_by_lenth_and_with_centre_points(fit, reference):
    result = fit("montgomery_filtration_2x4")
    names = "temperature formaldehyde stir_rate temperature:formaldehyde temperature:stir_rate"
    assert column(result, "effect", names) == approx([21.625, 9.875, 14.625, -18.125, 16.625])
    margins = result.lenth.pse, result.lenth.me, result.lenth.sme
    assert margins == approx((2.625, 6.7478, 13.699), rel=1e-5)
    table = pd.read_csv(reference("montgomery_filtration_2x4"))
    centre = pd.DataFrame([[0, 0, 0, 0, y] for y in (73, 75, 66, 69)], columns=table.columns)
    curvature = api.fit(pd.concat([table, centre])).term("curvature")
    assert (curvature.sum_sq, curvature.p_value) == approx((1.5125, 0.780), abs=5e-4)


def test_battery_factors_are_categorical(fit):
    result = fit("montgomery_battery_3x3_r4", errors="pooled")
    sums = [*column(result, "sum_sq"), result.error.sum_sq, result.error.df]
    assert sums == approx([10684, 39119, 9614, 18231, 27], abs=0.5)
    assert result.term("material:temperature").p_value == approx(0.01861, abs=5e-6)


def test_box_and_meyer(reference):
    fits = {fit.response.name: fit.lenth for fit in api.analyse(reference("box_meyer_1986_16run"))}
    assert list(fits) == ["y1", "y2", "y3", "y4"]
    for name, margins in (
        ("y2", (0.225, 0.5783809, 1.1741965)),
        ("y4", (0.114375, 0.2940103, 0.5968832)),
    ):
        assert (fits[name].pse, fits[name].me, fits[name].sme) == approx(margins)


def test_reactor_half_fraction(fit):
    result = fit("bhh_reactor_2x5m1")
    names = "catalyst temperature concentration catalyst:temperature temperature:concentration"
    assert column(result, "effect", names) == approx([20.5, 12.25, -6.25, 10.75, -9.5])
    assert result.term("concentration").aliases == ("feed_rate:catalyst:agitation:temperature",)


def test_plackett_burman(fit):
    result = fit("pb12_cast_fatigue")
    assert column(result, "coefficient", "F D") == approx([0.4576, -0.2581], abs=5e-5)
    assert len(result.terms) == 7
    assert any("partially aliased" in note for note in result.notes)


def test_ceramic_strength(fit):
    result = fit("nist_ceramic_2x5", order=3)
    rmse = (result.error.sum_sq / result.error.df) ** 0.5
    found = result.r_squared, rmse, result.term("direction").f_value
    assert found == approx((0.995127, 17.81632, 992.7901), rel=1e-6)
    a, b, c, d, e = (factor.name for factor in result.factors)
    words = a, b, c, d, e, (a, b), (a, c), (a, d), (b, d), (c, d), (d, e), (a, b, d)
    terms = [word if isinstance(word, str) else ":".join(word) for word in words]
    scale = fit("nist_ceramic_2x5", terms=terms, transform="boxcox").response.scale
    assert scale == "Box-Cox (λ = 0.2)"


def test_npk_blocks(fit):
    result = fit("npk_blocked", errors="pooled")
    sums = [*column(result, "sum_sq", "block N K"), result.error.sum_sq, result.error.df]
    assert sums == approx([343.295, 189.2817, 95.2017, 185.2867, 12], abs=5e-5)
    assert result.term("N").p_value == approx(0.00437, abs=5e-6)
    assert result.term("block").aliases == ("N:P:K",)


def test_chemical_reaction_surface(fit):
    result = fit("rsm_chemreact_ccd")
    expected = [0.932541, 0.577712, 0.125, -1.308555, -0.933442]
    assert column(result, "coefficient", "Time Temp Time:Temp Time^2 Temp^2") == approx(expected)
    assert result.lack_of_fit.p_value == approx(0.6851, abs=5e-5)
    assert result.surface.kind == "maximum"
    top = approx({"Time": 86.86148, "Temp": 176.67190})
    assert result.surface.stationary.settings == top
    assert result.highest.settings == top


@pytest.mark.parametrize(
    ("name", "certified"),
    [("SiRstv", (5.11462616e-2, 2.1663656e-1, 1.18046237440255)), ("SmLs04", (1.68, 1.8, 21))],
)
def test_nist_certified_values(fit, name, certified):
    result = fit(f"nist_strd_{name}", errors="pooled")
    (term,) = result.terms
    assert (term.sum_sq, result.error.sum_sq, term.f_value) == approx(certified, rel=1e-9)
