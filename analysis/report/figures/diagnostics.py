"""Plots that judge the fit: the half-normal plot of effects, and the residuals."""

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from analysis.report.figures import style
from analysis.report.figures.rows import contrasts, draw_verdicts, look
from analysis.report.figures.style import BLUE, GREY, LABEL, PaperFigure, Unsuited, styled
from analysis.report.naming import Names
from analysis.results import Fit

MOST_NAMED = 8


def _plotting_positions(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


@styled
def half_normal(fit: Fit, *, width: str = "single") -> PaperFigure:
    """Absolute effects against half-normal quantiles (Daniel's plot), the large ones named."""
    terms, names, wide = contrasts(fit), Names(fit, brief=True), style.inches(width)
    sizes = np.abs(np.array([term.effect for term in terms], dtype=float))
    if not sizes[0]:
        raise Unsuited("every effect is zero")
    quantiles = ndtri(0.5 + _plotting_positions(len(terms)) / 2)[::-1]
    named = [i for i, term in enumerate(terms) if term.survives_holm or i < 3][:MOST_NAMED]
    labels, key = names.terms([terms[i] for i in named], directed=False)
    labels = [style.wrap(label, 0.36 * wide) for label in labels]
    heights = np.array([style.lines(label) + 0.4 for label in labels]) * style.LINE
    tall = max(1.9 if width == "single" else 2.6, heights.sum() + 0.1)
    caption = (
        f"Half-normal plot of the effects on {names.response}. Effects that are only noise "
        "follow a straight line through the origin; real ones lie above it."
    )
    figure = style.new_figure(width, tall + 0.5, caption)
    axes = figure.add_subplot()
    top, right = 1.06 * sizes[0], 1.06 * quantiles[0]
    axes.set(xlim=(0, right), ylim=(0, top), xlabel="Half-normal quantile")
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.set_ylabel(style.wrap(f"Absolute effect on {names.response}", tall, LABEL))

    entries = draw_verdicts(axes, quantiles, sizes, [look(term) for term in terms])
    # With paired seeds or failed runs each effect has its own noise, and no one line stands for it.
    errors = np.array([fit.lenth.pse if fit.lenth else term.se for term in terms], dtype=float)
    if errors[0] > 0 and np.allclose(errors, errors[0], rtol=0.1, atol=0):
        (line,) = axes.plot(
            [0, right], [0, errors[0] * right], "--", color=style.INK, linewidth=0.7
        )
        entries.append((line, "Noise alone"))
    style.add_legend(figure, entries)
    style.add_note(figure, key)

    # The names stand in a column beside the plot, where no point can lie under them.
    leader = {"arrowstyle": "-", "color": style.PALE, "linewidth": 0.5, "relpos": (0, 0.5)}
    places = _spread(sizes[named] / top, heights / tall)
    for i, label, place in zip(named, labels, places, strict=True):
        point = (quantiles[i], sizes[i])
        axes.annotate(
            label, point, (1.05, place), textcoords="axes fraction", va="center", arrowprops=leader
        )
    return figure


def _spread(wanted: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Centres between 0 and 1 for labels given from the top down, moved apart until none touch."""
    places = wanted.copy()
    floor = 0.0
    for i in reversed(range(len(places))):
        places[i] = max(places[i], floor + heights[i] / 2)
        floor = places[i] + heights[i] / 2
    ceiling = 1.0
    for i in range(len(places)):
        places[i] = min(places[i], ceiling - heights[i] / 2)
        ceiling = places[i] - heights[i] / 2
    return places


@styled
def residuals(fit: Fit, *, width: str = "double") -> PaperFigure:
    """Standardised residuals against the fitted value, normal quantiles and run order."""
    runs = fit.runs[np.isfinite(fit.runs["standardized"].to_numpy(dtype=float))]
    if len(runs) < 4 or fit.error.df < 2:
        raise Unsuited("the model leaves too few residuals to check")
    names, residual = Names(fit), runs["standardized"].to_numpy(dtype=float)
    views = [
        (runs["fitted"], residual, f"Fitted {names.response}"),
        (ndtri(_plotting_positions(len(runs))), np.sort(residual), "Normal quantile"),
    ]
    caption = (
        f"Residual checks for {names.response}. A funnel against the fitted value shows unequal "
        "variance, and a bend against the normal quantiles shows non-normal errors."
    )
    if "run_order" in runs and runs["run_order"].notna().all():
        views.append((runs["run_order"], residual, "Run order"))
        caption += " A trend with run order shows drift."
    shape = (1, len(views)) if width == "double" else (len(views), 1)
    room = (style.inches(width) - 0.7) / shape[1] - 0.1
    labels = [style.wrap(label, room, LABEL) for *_, label in views]
    figure = style.new_figure(width, shape[0] * (1.8 + 0.14 * style.lines(*labels)), caption)
    panels = style.add_panels(figure, len(views), shape, share_y=True)
    for index, (axes, (x, y, _), label) in enumerate(zip(panels, views, labels, strict=True)):
        style.draw_runs(axes, x, y, BLUE)
        if index == 1:
            axes.plot([x[0], x[-1]], [x[0], x[-1]], color=GREY, linewidth=0.6, zorder=1)
        else:
            axes.axhline(0, color=GREY, linewidth=0.6, zorder=1)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=index > 0))
        axes.set_xlabel(label)
    for axes in panels[:: shape[1]]:
        axes.set_ylabel("Standardised residual")
    return figure
