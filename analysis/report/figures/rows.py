"""Figures with a labelled row per term: effects, differences, shares of variance, Pareto."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from analysis.report.figures import style
from analysis.report.figures.style import BLUE, INK, ORANGE, PALE, PaperFigure, Unsuited, styled
from analysis.report.naming import Names
from analysis.report.ranking import by_size, clearest
from analysis.report.rounding import known, percent
from analysis.results import Estimate, Fit, Term

MOST_ROWS = 15
MOST_PAIRS = 28


# How a verdict looks: colour, fill and meaning, from the strongest evidence to the weakest.
Look = tuple[str, str, str]
CLEAR: Look = (BLUE, BLUE, "Significant")
RAW: Look = (BLUE, "white", "Only before Holm")
NOISE: Look = (style.GREY, PALE, "Not significant")
UNTESTED: Look = (INK, INK, "Not tested")


def look(term: Term) -> Look:
    if term.significant is None:
        return UNTESTED
    return CLEAR if term.survives_holm else RAW if term.significant else NOISE


def draw_verdicts(
    axes: Axes, x: np.ndarray, y: np.ndarray, looks: Sequence[Look]
) -> list[tuple[Line2D, str]]:
    """A dot for each estimate. Returns the legend's entries."""
    entries = []
    for each, marker in zip((CLEAR, RAW, NOISE, UNTESTED), "ooDo", strict=True):
        if rows := [i for i, other in enumerate(looks) if other == each]:
            colour, face, meaning = each
            size = 2.4 if each == NOISE else 3.6
            (dots,) = axes.plot(x[rows], y[rows], marker, color=colour, mfc=face, ms=size, zorder=3)
            dots.set_clip_on(False)
            entries.append((dots, meaning))
    return entries


def by_effect(fit: Fit) -> list[Term]:
    """The terms that have an effect, the largest first."""
    terms = [term for term in fit.terms if term.kind != "block" and known(term.effect)]
    return sorted(terms, key=lambda term: -abs(term.effect or 0))


def contrasts(fit: Fit) -> list[Term]:
    """The effects of a two-level design, which share one scale, the largest first."""
    terms = [term for term in by_effect(fit) if term.factors]
    if len(terms) < 3 or any(f.continuous or len(f.levels) > 2 for f in fit.factors):
        raise Unsuited("this figure needs three or more effects of two-level factors")
    return terms


@styled
def effects(fit: Fit, *, width: str = "single") -> PaperFigure:
    """Each effect with its interval, the largest first."""
    terms = by_effect(fit)
    if not terms:
        raise Unsuited("no term has a single effect; draw `differences` instead")
    names, shown = Names(fit, brief=True), terms[:MOST_ROWS]
    caption = f"Effects on {names.response}{_intervals(fit)}, largest first.{names.goal}"
    labels, key = names.terms(shown)
    if any(look(term) == RAW for term in shown):
        caption += " An open circle is significant alone, but not after Holm's correction."
    figure, axes, y = _rows(labels, width, caption)
    estimates = [Estimate(t.effect or 0, ci_low=t.ci_low, ci_high=t.ci_high) for t in shown]
    _forest(figure, axes, y, estimates, [look(term) for term in shown])
    _label(figure, axes, f"Effect on {names.response}", _better(fit))
    many = any(term.df > 1 for term in fit.terms if term.factors)
    omitted = "Terms with a factor of more than two levels are not shown." * many
    left_out = _left_out(len(shown), len(terms), "largest effects")
    style.add_note(figure, _bars(fit), left_out, omitted, key)
    return figure


@styled
def differences(fit: Fit, *, width: str = "single") -> PaperFigure:
    """Adjusted pairwise differences between the levels of factors that have three or more."""
    if not fit.pairwise:
        raise Unsuited("pairwise differences need a factor of three or more levels")
    names, shown = Names(fit), clearest(fit.pairwise, MOST_PAIRS)
    caption = (
        f"Differences in {names.response} between levels{_intervals(fit)}, "
        "adjusted for the number of pairs."
    )
    factors = list(dict.fromkeys(each.factor for each in shown))
    labels = [names.change(each, named=len(factors) > 1) for each in shown]
    figure, axes, y = _rows(labels, width, caption)
    estimates = [each.estimate for each in shown]
    looks = [
        (NOISE if each.ci_low <= 0 <= each.ci_high else CLEAR)
        if known(each.ci_low) and known(each.ci_high)
        else UNTESTED
        for each in estimates
    ]
    _forest(figure, axes, y, estimates, looks)
    by = f" by {names.axis(factors[0])}" if len(factors) == 1 else ""
    _label(figure, axes, f"Difference in {names.response}{by}", _better(fit))
    style.add_note(
        figure, _bars(fit), _left_out(len(shown), len(fit.pairwise), "clearest differences")
    )
    return figure


@styled
def variance(fit: Fit, *, width: str = "single") -> PaperFigure:
    """Each term's share of the variation, and the error's."""
    terms = by_size([term for term in fit.terms if known(term.percent_variance)])
    if not terms:
        raise Unsuited("the response does not vary")
    names = Names(fit, brief=True)
    shown = terms if len(terms) <= MOST_ROWS else terms[: MOST_ROWS - 1]
    labels, key = names.terms(shown, directed=False)
    bars = [(label, t.percent_variance or 0, BLUE) for label, t in zip(labels, shown, strict=True)]
    if rest := terms[len(shown) :]:
        share = sum(term.percent_variance or 0 for term in rest)
        bars.append((f"{len(rest)} smaller terms", share, BLUE))
    if fit.error.df and known(fit.error.percent_variance):
        bars.append(("Error", fit.error.percent_variance, PALE))
    caption = f"Share of the variation in {names.response} that each term explains."
    figure = _shares(bars, width, caption, "% of variance")
    style.add_note(figure, key)
    return figure


@styled
def components(fit: Fit, *, width: str = "single") -> PaperFigure:
    """How the random variation divides between the random factors and the residual."""
    if not fit.components:
        raise Unsuited("variance components need a random factor")
    bars = [(c.name, c.percent, PALE if c.name == "residual" else BLUE) for c in fit.components]
    caption = f"Variance components of {Names(fit).response}."
    return _shares(bars, width, caption, "% of random variance")


@styled
def pareto(fit: Fit, *, width: str = "single") -> PaperFigure:
    """Absolute effects in falling order, against the size that is needed for significance."""
    terms = contrasts(fit)
    names, shown = Names(fit, brief=True), terms[:MOST_ROWS]
    caption = f"Pareto chart of the effects on {names.response}."
    labels, key = names.terms(shown)
    figure, axes, y = _rows(labels, width, caption)
    values = np.array([term.effect for term in shown], dtype=float)
    colours = [BLUE if value >= 0 else ORANGE for value in values]
    axes.barh(y, abs(values), height=0.9, color=colours, linewidth=0)
    signs = [(BLUE, "Positive"), (ORANGE, "Negative")]
    entries: list[tuple[Patch | Line2D, str]] = [
        (Patch(color=colour), sign) for colour, sign in signs if colour in colours
    ]
    margins = np.array([term.ci_high for term in shown], dtype=float) - values
    if np.isfinite(margins).any():
        figure.caption += (
            " A bar that passes the margin of error is significant before Holm's correction."
        )
        if np.allclose(margins, margins[0], atol=0):
            line = axes.axvline(margins[0], color=INK, linewidth=0.8, linestyle="--")
        else:
            (line,) = axes.plot(margins, y, "|", color=INK, markersize=8)
        entries.append((line, f"{percent(fit.confidence)} margin"))
    if fit.lenth:
        line = axes.axvline(fit.lenth.sme, color=INK, linewidth=0.8, linestyle=":")
        entries.append((line, "Simultaneous margin"))
    style.add_legend(figure, entries)
    _label(figure, axes, f"Absolute effect on {names.response}")
    style.add_note(figure, _left_out(len(shown), len(terms), "largest effects"), key)
    return figure


def _intervals(fit: Fit) -> str:
    return "" if fit.errors == "none" else f" with {percent(fit.confidence)} confidence intervals"


def _bars(fit: Fit) -> str:
    return "" if fit.errors == "none" else f"Lines: {percent(fit.confidence)} intervals."


def _left_out(shown: int, count: int, what: str) -> str:
    return f"The {shown} {what} of {count}." if count > shown else ""


def _rows(labels: Sequence[str], width: str, caption: str) -> tuple[PaperFigure, Axes, np.ndarray]:
    """Axes with a row for each label, and the rows' positions. The unit of y is a line of text."""
    wrapped = [style.wrap(label, 0.46 * style.inches(width)) for label in labels]
    heights = np.array([style.lines(label) + 0.45 for label in wrapped])
    y = np.cumsum(heights) - heights / 2
    margin = max(0.2, (5 - heights.sum()) / 2)
    figure = style.new_figure(width, (heights.sum() + 2 * margin) * style.LINE + 0.3, caption)
    axes = figure.add_subplot()
    axes.set_yticks(y, wrapped)
    axes.set_ylim(heights.sum() + margin, -margin)
    axes.tick_params(axis="y", length=0, pad=4)
    axes.xaxis.set_major_locator(MaxNLocator(4 if width == "single" else 7, steps=[1, 2, 5, 10]))
    return figure, axes, y


def _better(fit: Fit) -> str:
    return {True: "← better", False: "better →", None: ""}[fit.response.lower_is_better]


def _label(figure: PaperFigure, axes: Axes, text: str, hint: str = "") -> None:
    taken = max(style.text_width(label.get_text()) for label in axes.get_yticklabels())
    label = style.wrap(text, figure.get_figwidth() - taken - 0.3, style.LABEL)
    label += f"\n{hint}" if hint else ""
    axes.set_xlabel(label)
    style.grow(figure, 0.14 * style.lines(label))


def _forest(
    figure: PaperFigure,
    axes: Axes,
    y: np.ndarray,
    estimates: Sequence[Estimate],
    looks: Sequence[Look],
) -> None:
    value, low, high = np.array([(e.value, e.ci_low, e.ci_high) for e in estimates], dtype=float).T
    axes.axvline(0, color=style.GREY, linewidth=0.6)
    axes.grid(axis="y")
    axes.spines["left"].set_visible(False)
    axes.hlines(y, low, high, color=[colour for colour, _, _ in looks], linewidth=1.1)
    style.add_legend(figure, draw_verdicts(axes, value, y, looks))


def _shares(
    bars: Sequence[tuple[str, float, str]], width: str, caption: str, label: str
) -> PaperFigure:
    labels, shares, colours = zip(*bars, strict=True)
    figure, axes, y = _rows(labels, width, caption)
    drawn = axes.barh(y, shares, height=0.9, color=colours, linewidth=0)
    axes.bar_label(drawn, [f"{share:.1f}" for share in shares], padding=2)
    axes.set_xlim(0, 1.25 * max(*shares, 1))
    axes.locator_params(axis="x", nbins=6)
    axes.set_xticks([x for x in axes.get_xticks() if x <= min(100, axes.get_xlim()[1])])
    _label(figure, axes, label)
    return figure
