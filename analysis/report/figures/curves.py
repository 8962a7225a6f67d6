"""Figures from the lists in a study's records: curves, and the routing entropy of each path."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from analysis.factors import Factor, Level
from analysis.report.figures import style
from analysis.report.figures.profiles import drawable, factor_panels, runs_at
from analysis.report.figures.scales import Scale
from analysis.report.figures.style import LABEL, PaperFigure, Unsuited, styled
from analysis.report.naming import Names, level
from analysis.report.ranking import ranked_factors
from analysis.results import Fit
from doe.errors import did_you_mean

MOST_LINES = 8
MOST_PANELS = 4
MOST_STEPS = 400
_AFTER_TASK = "error_after_task"


def curve_names(fit: Fit) -> list[str]:
    """The flat lists of numbers that the runs returned, but for the error after each task."""
    found = {name for lists in _lists(fit) for name, value in lists.items() if _is_curve(value)}
    return sorted(found - {_AFTER_TASK})


@styled
def learning_curves(fit: Fit, curve: str | None = None, *, width: str | None = None) -> PaperFigure:
    """The list `curve` (by default the first) for each setting of the largest factors."""
    known = curve_names(fit)
    if not known:
        raise Unsuited("the runs returned no list of numbers to draw as a curve")
    if curve is not None and curve not in known:
        raise Unsuited(f"the runs returned no curve '{curve}'.{did_you_mean(curve, known)}")
    curve = curve or known[0]
    continual = any(_AFTER_TASK in lists for lists in _lists(fit))
    label, step = curve, "Epoch" if "epoch" in curve.lower() else "Step"
    if continual and curve == "train_loss":
        label, step = "Training loss", "Epoch, tasks end to end"
    return _curves(fit, curve, _label(fit, curve, label), step, width)


@styled
def error_after_task(fit: Fit, *, width: str | None = None) -> PaperFigure:
    """For continual learning: the mean test error on the tasks so far, after learning each."""
    if not any(_is_curve(lists.get(_AFTER_TASK)) for lists in _lists(fit)):
        raise Unsuited(f"the runs returned no '{_AFTER_TASK}'")
    label = _label(fit, _AFTER_TASK, "Error on tasks so far (%)")
    return _curves(fit, _AFTER_TASK, label, "Tasks learned", width)


@styled
def path_entropy(fit: Fit, *, width: str | None = None) -> PaperFigure:
    """For modular networks: the conditional entropy of every path that was used, by level."""
    matrices = [np.array(lists.get("path_entropy") or [], dtype=float) for lists in _lists(fit)]
    used = [matrix[np.isfinite(matrix)] for matrix in matrices]
    counts = [len(values) for values in used]
    if not sum(counts):
        raise Unsuited("the runs returned no 'path_entropy'")
    routed = fit.settings[np.array(counts) > 0]
    factors = [
        replace(factor, levels=tuple(x for x in factor.levels if (routed[factor.name] == x).any()))
        for factor in drawable(fit)
        if not factor.continuous
    ][:4]
    if not factors:
        raise Unsuited("path entropy is drawn by level, and every factor is continuous")
    caption = (
        "Mean conditional entropy per path. Each shape is the distribution over the paths used in "
        "all runs at that level; the dashed lines are its quartiles."
    )
    label = _label(fit, "path_entropy", "Entropy per path (nats)")
    figure, panels = factor_panels(Names(fit), factors, label, width, caption)
    entropy = np.concatenate(used)
    for axes, factor in zip(panels, factors, strict=True):
        x = np.repeat(Scale(factor).positions(fit.settings[factor.name]), counts)
        limits, ticks = axes.get_xlim(), axes.xaxis.get_major_locator()
        sns.violinplot(
            x=x,
            y=entropy,
            ax=axes,
            native_scale=True,
            cut=0,
            inner="quart",
            color="#A6D3EE",
            linecolor=style.BLUE,
            linewidth=0.6,
            density_norm="width",
        )
        axes.set_xlim(limits)
        axes.xaxis.set_major_locator(ticks)
    return figure


def _lists(fit: Fit) -> list[dict[str, Any]]:
    """The lists of each run that was fitted, in the order of `fit.runs`."""
    if fit.study is None or "id" not in fit.runs:
        return []
    by_id = {record.id: dict(record.lists) for record in fit.study.records}
    return [by_id.get(run, {}) for run in fit.runs["id"]]


def _is_curve(value: Any) -> bool:
    if not isinstance(value, list) or len(value) < 2:
        return False
    kinds = set(map(type, value)) - {type(None)}
    return bool(kinds) and kinds <= {int, float}


def _label(fit: Fit, name: str, default: str) -> str:
    display = fit.study.design.display.get(name) if fit.study else None
    if display is None:
        return default
    return f"{display.label or name} ({display.unit})" if display.unit else display.label or default


def _grouping(fit: Fit) -> tuple[list[Factor], list[Factor]]:
    """The largest factors that set the lines, and those that set the panels."""
    lines: list[Factor] = []
    panels: list[Factor] = []
    for factor in ranked_factors(fit):
        sizes = [len(each.levels) for each in (*lines, factor)]
        if np.prod(sizes) <= (4 if lines else MOST_LINES):
            lines.append(factor)
        elif not panels and len(factor.levels) <= MOST_PANELS:
            panels.append(factor)
    return lines, panels


def _curves(fit: Fit, name: str, label: str, step: str, width: str | None) -> PaperFigure:
    names = Names(fit)
    rows: list[list[float]] = [
        lists[name] if _is_curve(lists.get(name)) else [] for lists in _lists(fit)
    ]
    length = max(map(len, rows))
    steps = np.unique(np.linspace(0, length - 1, min(length, MOST_STEPS)).round().astype(int))
    values = pd.DataFrame([[row[i] for i in steps if i < len(row)] for row in rows], dtype=float)
    values.columns = steps + 1
    has_curve = values.notna().any(axis="columns").to_numpy()

    lines, split = _grouping(fit)
    groups = [at for at in _combinations(split) if has_curve[runs_at(fit, at)].any()] or [{}]
    width = width or ("single" if len(groups) == 1 else "double")
    shape = style.grid_shape(len(groups), 4 if width == "double" else 1)
    room = (style.inches(width) - 0.7) / shape[1] - 0.1
    titles = [style.wrap(names.settings(at), room, LABEL) for at in groups]
    pooled = ", whatever their other factors" * (len(lines) + len(split) < len(fit.factors))
    caption = (
        f"{label}. A line is the mean of the runs at its setting{pooled}; a band, their range."
    )
    figure = style.new_figure(width, shape[0] * (2.0 + 0.14 * style.lines(*titles)), caption)
    panels = style.add_panels(figure, len(groups), shape, share_y=True)

    markers: dict[str, Any] = {"markersize": 3, "markevery": max(len(steps) // 8, 1)}
    entries = {}
    for axes, in_panel, title in zip(panels, groups, titles, strict=True):
        for index, at in enumerate(_combinations(lines)):
            runs = values[has_curve & runs_at(fit, in_panel | at)]
            if len(runs):
                look = style.series(index) | markers
                _band(axes, runs, look)
                text = level(lines[0], at[lines[0].name]) if len(at) == 1 else names.settings(at)
                entries[index] = (Line2D([], [], **look), text)
        axes.set(title=title, xlabel=step)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    for axes in panels[:: shape[1]]:
        axes.set_ylabel(style.wrap(label, 1.6, LABEL))
    low, high = values.min(axis=None), values.max(axis=None)
    if low > 0 and high > 300 * low and name != _AFTER_TASK:
        panels[0].set_yscale("log")
        panels[0].yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        panels[0].yaxis.set_minor_formatter(NullFormatter())
        for axes in panels:
            axes.yaxis.minorticks_off()
    if lines and entries:
        heading = names.axis(lines[0].name) if len(lines) == 1 else None
        style.add_legend(figure, [entries[index] for index in sorted(entries)], heading)
    return figure


def _combinations(factors: list[Factor]) -> list[dict[str, Level]]:
    grid = itertools.product(*(factor.levels for factor in factors))
    return [{f.name: value for f, value in zip(factors, at, strict=True)} for at in grid]


def _band(axes: Axes, runs: pd.DataFrame, look: dict[str, Any]) -> None:
    axes.fill_between(
        runs.columns, runs.min(), runs.max(), color=look["color"], alpha=0.15, linewidth=0
    )
    axes.plot(runs.columns, runs.mean(), **look)
