import csv
import io
import re
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from analysis.api import fit
from analysis.report.methods import methods
from analysis.report.tables import render, render_html
from doe.errors import InputError

FORMATS = ("text", "markdown", "latex", "csv")


@pytest.fixture(scope="module")
def small():
    """Effects 30, 12 and 6 around a mean of 50, with replicates at -2, 0 and 2 from each cell's.

    The sums of squares are 2700, 432, 108 and 32 for error, of 3272. An effect's standard error is
    2 / √3, so with t(0.95, 8) = 1.8595 its 90% interval is ± 2.147, and the mean's half of that.
    """
    rows = [
        (10 + 6 * a, 1.5 + b / 2, 50 + 15 * a + 6 * b + 3 * a * b + noise)
        for a in (-1, 1)
        for b in (-1, 1)
        for noise in (-2, 0, 2)
    ]
    table = pd.DataFrame(rows, columns=["memory", "cache", "speed"])
    return fit(table, "speed", factors=["memory", "cache"], errors="pooled", confidence=0.9)


def csv_rows(*fits):
    return list(csv.DictReader(io.StringIO(render(fits, "csv"))))


def test_text_has_the_numbers_from_the_mean_down_to_the_error(small):
    rows = [re.split(r"\s{2,}", line) for line in render([small], "text").splitlines()]
    start = rows.index(["I (mean)", "50.0", "(48.9, 51.1)"])
    assert rows[start + 1][:4] == ["memory (4 -> 16)", "30.0", "82.52", "(27.9, 32.1)"]
    assert rows[start + 3][:3] == ["memory:cache", "6.0", "3.30"]
    assert rows[start + 4] == ["Error", "0.98"]


def test_latex_and_csv_have_the_same_numbers(small):
    assert r"$30.0$ & $82.52$ & $(27.9,\,32.1)$" in render([small], "latex")
    row = csv_rows(small)[1]
    assert [row[key] for key in ("effect", "ci_low", "ci_high", "sum_sq", "levels")] == [
        *("30.0", "27.9", "32.1", "2700", "4 -> 16")
    ]


def test_only_terms_that_are_not_significant_are_marked(fitted):
    made = fitted("long")
    marked = [line.endswith(" ns") for line in render([made], "text").splitlines()]
    assert 0 < sum(marked) == sum(term.p_value >= 0.05 for term in made.terms) < len(made.terms)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_directions_fixed_settings_and_warnings(small, format):
    text = render([replace(small, fixed={"epochs": 20}, warnings=("Not finished.",))], format)
    assert re.search(r"4 (->|→|\\ensuremath\{\\to\}) 16", text)
    assert "epochs = 20" in text and "Not finished." in text and "pooled" in text


def test_a_warning_comes_before_the_table(small):
    text = render([replace(small, warnings=("Not finished.",))], "text")
    assert text.startswith("Warning: Not finished.")


@pytest.mark.parametrize(
    ("design", "expected"),
    [
        ("fraction", ["= A:B", "= -A:C"]),
        ("unreplicated", ["Lenth's pseudo standard error is"]),
        ("three_level", ["df", "Marginal means", "norm = layer", "norm (batch -> none)"]),
        ("composite", ["time^2", "lack of fit", "Stationary (maximum)", "steepest ascent"]),
        ("mixed", ["Variance components", "split"]),
        ("two", ["Effects at each level", "width = 512"]),
    ],
)
def test_each_kind_of_analysis_shows_its_own_results(fitted, design, expected):
    text = render([fitted(design)], "text")
    assert [words for words in expected if words not in text] == []


def test_a_long_table_pools_its_small_terms_but_the_csv_keeps_them(fitted):
    made = fitted("eight")
    assert "225 smaller terms" in render([made], "text")
    assert sum(row["kind"] == "factorial" for row in csv_rows(made)) == 255


def test_names_come_out_as_typed_and_none_is_a_formula(fitted):
    made = fitted("odd")
    assert "_a_b & c% ($x$ -> <b>é</b>)" in render([made], "text")
    assert "_a_b &amp; c% ($x$ → &lt;b&gt;é&lt;/b&gt;)" in render_html(made)
    rows = csv_rows(made)
    assert {"_a_b & c%", "'=1+1 <ñ>"} <= {row["term"] for row in rows}
    cells = [cell for row in rows for cell in row.values()]
    assert [cell for cell in cells if re.match(r"[=+@]|-(?![\d.e-]+$)", cell)] == []


@pytest.mark.parametrize("format", FORMATS)
def test_a_secret_among_the_fixed_settings_is_hidden(study_fit, format):
    text = render([study_fit], format)
    assert "hidden" in text and "sk-123" not in text


def test_paper_formats_use_display_names_and_units(study_fit):
    text = render([study_fit], "markdown")
    assert "Effects on Test error (%)" in text and "Cache size (2 → 8 MB)" in text


def test_methods_state_this_very_analysis(small, study_fit):
    table = methods(small)
    assert "2² full factorial" in table and "3 at each of 4 settings" in table
    assert "90% level" in table and "pooled" in table and "does not say" in table
    study = methods(study_fit)
    assert "began with 4 replicates and more were added later" in study
    assert "its own seed" in study and f"{len(study_fit.study.failed)} failed" in study


def test_an_unknown_format_names_the_nearest(small):
    with pytest.raises(InputError, match="Did you mean 'latex'"):
        render([small], "latx")


def test_printing_a_table_does_not_wait_for_matplotlib():
    code = "import sys, analysis.report.tables; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
