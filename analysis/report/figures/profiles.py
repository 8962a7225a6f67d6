"""Main effects and interactions: the model's means along a factor, over the single runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from analysis.factors import Factor, Level
from analysis.report.figures import style
from analysis.report.figures.scales import Scale, label_x, others
from analysis.report.figures.style import PaperFigure, Unsuited, styled
from analysis.report.figures.terrain import alias_warning, chosen_factors
from analysis.report.naming import Names, level
from analysis.report.options import held_levels
from analysis.report.ranking import by_size, ranked_factors
from analysis.report.rounding import percent
from analysis.results import Fit

MOST_PANELS = 8
MOST_LEVELS = 20
PANEL_HEIGHT = 1.45


def drawable(fit: Fit) -> list[Factor]:
    """The factors that matter most, of those whose levels fit on an axis."""
    fitting = [f for f in ranked_factors(fit) if f.continuous or len(f.levels) <= MOST_LEVELS]
    if not fitting:
        raise Unsuited(f"every factor has more than {MOST_LEVELS} levels")
    return fitting[:MOST_PANELS]


def runs_at(fit: Fit, at: Mapping[str, Level]) -> np.ndarray:
    """Which runs were made at the levels `at`."""
    chosen = np.ones(fit.n_runs, dtype=bool)
    for name, value in at.items():
        chosen &= (fit.settings[name] == value).to_numpy(dtype=bool)
    return chosen


def factor_panels(
    names: Names,
    factors: Sequence[Factor],
    label: str,
    width: str | None,
    caption: str,
    slim: bool = True,
) -> tuple[PaperFigure, list[Axes]]:
    """A panel for each factor, which is its x axis; `label` names the shared y axis."""
    label = style.wrap(label, PANEL_HEIGHT, style.LABEL)
    margin = 0.5 + 0.14 * style.lines(label)
    needed = max(1.1 if slim else 1.8, *map(_least_width, factors))
    one_column = len(factors) * needed <= style.INCHES["single"] - margin
    width = width or ("single" if one_column else "double")
    room = style.inches(width) - margin
    shape = style.grid_shape(len(factors), min(max(int(room / needed), 1), 5))
    figure = style.new_figure(width, 0.05, caption)
    panels = style.add_panels(figure, len(factors), shape, share_y=True)
    heights = [
        label_x(axes, names, Scale(factor), room / shape[1] - 0.12)
        for axes, factor in zip(panels, factors, strict=True)
    ]
    for first in range(0, len(panels), shape[1]):
        panels[first].set_ylabel(label)
        style.grow(figure, PANEL_HEIGHT + 0.1 + max(heights[first : first + shape[1]]))
    for axes in panels:
        axes.grid(axis="y")
    figure.align_xlabels()
    return figure, panels


def _least_width(factor: Factor) -> float:
    if factor.continuous:
        return 1.3
    word = max(style.narrowest(level(factor, value)) for value in factor.levels)
    return len(factor.levels) * (word + 0.08) + 0.12


@styled
def main_effects(fit: Fit, *, width: str | None = None) -> PaperFigure:
    """A panel per factor: the mean at each level with its interval, over the single runs."""
    names, factors = Names(fit), drawable(fit)
    caption = f"Main effects on {names.response}. {_marks(fit)} {_other_factors(fit)}".strip()
    figure, panels = factor_panels(names, factors, names.response, width, caption)
    for axes, factor in zip(panels, factors, strict=True):
        unordered = len(factor.levels) > 2 and not factor.numeric
        look = style.series(0) | ({"linestyle": ""} if unordered else {})
        _profile(axes, fit, Scale(factor), {}, look, style.GREY, spread=0.16)
    if len(factors) < len(fit.factors):
        style.add_note(figure, f"The {len(factors)} largest of {len(fit.factors)} factors.")
    return figure


@styled
def interactions(
    fit: Fit,
    *,
    pair: Sequence[str] | None = None,
    hold: Mapping[str, Level] | None = None,
    width: str | None = None,
) -> PaperFigure:
    """The three largest two-factor interactions, or that of `pair`, over the single runs."""
    held = held_levels(fit, hold, pair or ())
    pairs = [chosen_factors(fit, pair, held, 2)] if pair else _largest_pairs(fit, held)
    pairs = [
        [along, by]
        for along, by in pairs
        if len(by.span or by.levels) <= len(style.COLOURS)
        and (along.continuous or len(along.levels) <= MOST_LEVELS)
    ][:3]
    if not pairs:
        raise Unsuited("the model has no two-factor interaction that can be drawn")
    names = Names(fit)
    caption = (
        f"Interactions for {names.response}; lines that are not parallel show one. {_marks(fit)}"
    )
    alongs = [along for along, _ in pairs]
    figure, panels = factor_panels(names, alongs, names.response, width, caption, slim=False)
    rows, columns = panels[0].get_subplotspec().get_geometry()[:2]  # type: ignore[union-attr]
    room = (figure.get_figwidth() - 0.7) / columns - 0.15
    heights = []
    for axes, (along, by) in zip(panels, pairs, strict=True):
        traces = by.span or by.levels
        step = min(0.14, 0.6 / len(traces))
        for index, value in enumerate(traces):
            look, shift = style.series(index), step * (index - (len(traces) - 1) / 2)
            at = {**held, by.name: value}
            _profile(axes, fit, Scale(along), at, look, look["color"], step / 2.5, shift)
        heights.append(_panel_legend(axes, names, by, room))
    style.grow(figure, rows * max(heights))
    rest = others(fit, [f.name for f in pairs[0]], held)
    if len(pairs) > 1:
        rest = f"{others(fit, [f.name for f in fit.factors], held)} {_other_factors(fit)}"
    warnings = [alias_warning(fit, along, by) for along, by in pairs]
    style.add_note(figure, rest, *warnings)
    return figure


def _largest_pairs(fit: Fit, held: Mapping[str, Level]) -> list[list[Factor]]:
    """Of each pair, the factor with more levels, or else the numeric one, goes along the axis."""
    terms = [t for t in fit.terms if t.kind == "factorial" and len(t.factors) == 2]
    return [
        sorted(map(fit.factor, term.factors), key=lambda f: (-len(f.levels), not f.numeric))
        for term in by_size(terms)
        if not set(term.factors) & set(held)
    ]


def _marks(fit: Fit) -> str:
    level = "" if fit.errors == "none" else f" with {percent(fit.confidence)} confidence intervals"
    relative = "ratio to controls" in (fit.response.scale or "")
    shared = " These include the controls' noise, which moves all means together." * relative
    return f"Small dots are single runs, under the model's means{level}.{shared}"


def _other_factors(fit: Fit) -> str:
    if len(fit.factors) == 1:
        return ""
    centred = "; continuous ones are at their centre" * any(f.continuous for f in fit.factors)
    return f"Means are averaged over the other factors{centred}."


def _profile(
    axes: Axes,
    fit: Fit,
    scale: Scale,
    at: Mapping[str, Level],
    look: dict[str, Any],
    run_colour: str,
    spread: float,
    shift: float = 0.0,
) -> None:
    factor = scale.factor
    chosen = runs_at(fit, at)
    x = scale.positions(fit.settings[factor.name][chosen])
    if not factor.continuous:
        x += shift + np.random.default_rng(0).uniform(-spread, spread, len(x))
    style.draw_runs(axes, x, fit.runs["observed"].to_numpy()[chosen], run_colour, look["marker"])

    values = list(scale.sweep(41) if factor.continuous else factor.levels)
    means = fit.predict(pd.DataFrame({factor.name: values, **at}))
    mean, low, high = means[["estimate", "ci_low", "ci_high"]].to_numpy(dtype=float).T
    x = scale.positions(values)
    if factor.continuous:
        axes.fill_between(x, low, high, color=look["color"], alpha=0.18, linewidth=0)
        axes.plot(x, mean, **{**look, "marker": ""})
    else:
        axes.vlines(x + shift, low, high, color=look["color"], linewidth=1.2, zorder=3)
        axes.plot(
            x + shift, mean, **look, markeredgecolor="white", markeredgewidth=0.5, ms=5, zorder=4
        )


def _panel_legend(axes: Axes, names: Names, factor: Factor, room: float) -> float:
    """Name the lines above the panel. Returns the height that this takes."""
    labels = [level(factor, value) for value in factor.span or factor.levels]
    entries = [(Line2D([], [], **style.series(i)), label) for i, label in enumerate(labels)]
    return style.legend(
        axes, entries, names.axis(factor.name), room, loc="lower center", bbox_to_anchor=(0.5, 1)
    )
