"""Rounding and escaping."""

import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from analysis.report import escape, rounding

seeded = settings(derandomize=True, max_examples=200, deadline=None)
names = st.text("ab1é _&%$<>*`[]()|\\~#!;=+-@", min_size=1).map(str.strip).filter(bool)


@pytest.mark.parametrize(
    ("value", "half_width", "expected"),
    [
        (0.388475, 0.1428, "0.388"),
        (-101.625, 54.7, "-102"),
        (123456.7, 5000, "123500"),
        (-0.0004, 0.3, "0.00"),
        (1.23456e-9, 1e-10, "1.235e-09"),
    ],
)
def test_an_estimate_ends_at_the_second_digit_of_its_standard_error(value, half_width, expected):
    places = rounding.decimals([value], [(value - half_width, value + half_width)])
    assert rounding.number(value, places) == expected


@seeded
@given(st.floats(-1e4, 1e4), st.lists(st.floats(1e-3, 1e3), min_size=1), st.integers(-12, 12))
def test_rounding_moves_no_value_by_an_eighth_of_the_narrowest_interval(value, widths, exponent):
    value, widths = value * 10.0**exponent, [width * 10.0**exponent for width in widths]
    places = rounding.decimals([value], [(0, width) for width in widths])
    assert abs(float(rounding.number(value, places)) - value) <= min(widths) / 7.99


def test_identical_runs_do_not_bring_fifteen_digits():
    assert rounding.decimals([2.5], [(2.5 - 1e-15, 2.5 + 1e-15)]) == 3


@seeded
@given(names)
def test_markdown_shows_a_name_as_typed(name):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    page = parser.render(f"| h |\n|---|\n| {escape.markdown(name)} |")
    assert f"<td>{html.escape(name, quote=False)}</td>" in page


@pytest.mark.parametrize("text", ["=1+1", "+cost", "-A:B", "@SUM(A1)", "\t=1", " =1", "-1+2"])
def test_a_would_be_formula_stays_text(text):
    assert escape.spreadsheet(text).startswith("'")


@pytest.mark.parametrize("text", ["-0.5", "1e-05", "a=b", "é_&%$<>"])
def test_numbers_and_plain_names_are_left_alone_in_a_spreadsheet(text):
    assert escape.spreadsheet(text) == text


@seeded
@given(st.text())
def test_a_file_name_cannot_leave_its_folder_or_upset_latex(text):
    slug = escape.slug(text)
    assert slug.isascii() and slug.replace("-", "a").replace("_", "a").isalnum()
