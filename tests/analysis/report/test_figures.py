import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.api import fit
from analysis.report import figures
from analysis.report.figures import style
from analysis.report.figures.catalogue import suited
from analysis.report.figures.terrain import terrain
from analysis.report.options import FigureOptions
from doe.errors import InputError

COMMON = {"variance", "main_effects", "residuals"}
PAIRS = {"interactions", "surface", "contour"}
TWO_LEVEL = COMMON | PAIRS | {"effects", "pareto", "half_normal"}


@pytest.fixture(scope="module")
def exact():
    """y = 10 + 4 [kind is q] + size + 2 [flag] size, and replicates 1 above and below it."""
    rows = [
        (kind, size, flag, 10 + 4 * (kind == "q") + size + 2 * flag * size + noise)
        for kind in "pq"
        for size in (1, 5)
        for flag in (False, True)
        for noise in (-1, 1)
    ]
    table = pd.DataFrame(rows, columns=["kind", "size", "flag", "y"])
    return fit(table, "y", factors=["kind", "size", "flag"])


def texts(figure):
    return " ".join(text.get_text() for text in figure.findobj(mpl.text.Text)).replace("\n", " ")


@pytest.mark.parametrize(
    ("design", "width", "kinds"),
    [
        ("one", None, COMMON | {"effects"}),
        ("two", "double", TWO_LEVEL),
        ("eight", None, TWO_LEVEL | {"cube"}),
        ("unreplicated", None, TWO_LEVEL - {"residuals"} | {"cube"}),
        ("fraction", None, TWO_LEVEL | {"cube"}),
        ("composite", None, COMMON | PAIRS | {"effects"}),
        ("three_level", None, COMMON | PAIRS | {"effects", "differences"}),
        ("many_level", None, COMMON | PAIRS | {"differences"}),
        ("long", "single", TWO_LEVEL | {"cube"}),
        ("long", "double", TWO_LEVEL | {"cube"}),
        ("mixed", None, TWO_LEVEL | {"components"}),
    ],
)
def test_the_figures_that_suit_a_design_are_drawn_cleanly(fitted, faults, design, width, kinds):
    drawn = dict(suited(fitted(design), FigureOptions(width=width)))
    assert {name[0] for name in drawn} == kinds
    assert {name: found for name, figure in drawn.items() if (found := faults(figure))} == {}
    widths = {figure.get_figwidth() for figure in drawn.values()}
    assert widths <= {"single": {3.25}, "double": {6.75}, None: {3.25, 6.75}}[width]


def test_effects_are_drawn_at_their_values_beside_their_names(exact):
    (axes,) = figures.effects(exact).axes
    names = {label.get_position()[1]: label.get_text() for label in axes.get_yticklabels()}
    dots = [line for line in axes.lines if line.get_marker() in "oD"]
    drawn = {names[y]: x for line in dots for x, y in line.get_xydata()}
    expected = {"size (1 → 5)": 8, "flag (off → on)": 6, "kind (p → q)": 4, "size × flag": 4}
    assert {name: drawn[name] for name in expected} == pytest.approx(expected)


def test_a_surface_has_gaps_between_categorical_levels(exact):
    tiles = terrain(exact, ("kind", "flag"), None, steps=5, half_tile=0.3)
    assert [np.ptp(patch.z) for patch in tiles.patches] == [0] * 4
    assert not any(patch.x[0] < 0.5 < patch.x[-1] for patch in tiles.patches)
    assert [patch.z[0, 0] for patch in tiles.patches] == pytest.approx([13, 19, 17, 23])


def test_held_levels_move_the_surface_and_its_observed_means(exact):
    ribbons = terrain(exact, ("size", "kind"), {"flag": "on"}, steps=5, half_tile=0.3)
    assert ribbons.patches[0].z[0] == pytest.approx([13, 16, 19, 22, 25])
    assert sorted(ribbons.points[:, 2]) == pytest.approx([13, 17, 25, 29])
    assert "At flag = on" in ribbons.note


@pytest.mark.parametrize("draw", [figures.surface, figures.contour])
def test_only_a_two_level_surface_says_that_curvature_was_not_measured(fitted, draw):
    assert "curvature was not measured" in texts(draw(fitted("two")))
    assert "curvature" not in texts(draw(fitted("composite")))


def test_a_composite_surface_shows_only_the_runs_in_its_plane(fitted):
    points = terrain(fitted("composite"), ("time", "dropout"), None, 5, 0.3).points
    assert len(points) == 5  # the centre and four star points


def test_the_cube_has_each_cell_mean_at_its_corner(exact):
    (axes,) = figures.cube(exact, factors=["size", "kind", "flag"]).axes
    corners = {float(t.get_text()): t.get_position() for t in axes.texts if t.get_bbox_patch()}
    assert corners[11] == (0, 0)
    assert corners[19][0] == corners[19][1] > 0  # the front face's upper right
    assert max(corners, key=lambda value: sum(corners[value])) == 29


def test_curves_are_the_means_of_their_runs(study_fit, faults):
    figure = figures.learning_curves(study_fit, "train_loss")
    assert sorted(line.get_ydata()[1] for line in figure.axes[0].lines) == [1, 1, 4, 4]
    errors = figures.error_after_task(study_fit)
    last = sorted(line.get_ydata()[-1] for line in errors.axes[0].lines)
    assert last == pytest.approx(sorted(cell.mean for cell in study_fit.cells))
    assert faults(figure) + faults(errors) + faults(figures.path_entropy(study_fit)) == []


def test_names_are_not_read_as_mathematics_or_dropped_from_a_legend():
    table = pd.DataFrame({"a": ["$\\x$", "y"] * 4, "b": ["_p", "_p", "q", "q"] * 2})
    made = fit(table.assign(y=[1, 2, 4, 9, 2, 4, 5, 7]), "y", factors=["a", "b"])
    figure = figures.interactions(made, pair=("a", "b"))
    figure.savefig(io.BytesIO(), format="png")  # as mathematics, \x would raise
    assert "$\\x$" in texts(figure) and "_p" in texts(figure)


@pytest.mark.parametrize("suffix", ["pdf", "svg", "png"])
def test_the_same_data_gives_the_same_bytes_whatever_the_users_settings(exact, suffix):
    def saved():
        buffer = io.BytesIO()
        figures.main_effects(exact).savefig(buffer, format=suffix)
        return buffer.getvalue()

    first = saved()
    with mpl.rc_context({"font.size": 20, "pdf.fonttype": 3, "savefig.bbox": "tight"}):
        assert saved() == first
        assert mpl.rcParams["font.size"] == 20
    assert b"CreationDate" not in first and b"dc:date" not in first
    if suffix == "pdf":
        assert b"/FontFile2" in first and b"/Type3" not in first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pair": ("sise", "kind")}, "Did you mean 'size'"),
        ({"pair": ("size", "size")}, "2 different factors"),
        ({"hold": {"kind": "z"}}, "Its levels: p, q"),
        ({"pair": ("size", "kind"), "hold": {"kind": "p"}}, "both drawn and held"),
        ({"width": "wide"}, "'single' or 'double'"),
    ],
)
def test_bad_choices_name_their_cause(exact, options, message):
    with pytest.raises(InputError, match=message):
        figures.surface(exact, **options)


@settings(derandomize=True, deadline=None)
@given(st.text("aW_ /(=×é.1", min_size=1, max_size=80), st.floats(0.3, 2))
def test_wrapping_loses_nothing_and_fits(text, width):
    wrapped = style.wrap(text, width)
    assert "".join(wrapped.split()) == "".join(text.split())
    assert style.text_width(wrapped) <= width


def test_a_figure_names_short_aliases_and_only_hints_at_long_ones(fitted):
    text = texts(figures.variance(fitted("fraction")))
    assert "D = A × B = …" in text and "further aliases" in text
    assert "× C × E" not in text
