"""Which figures a report holds, and in what order."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from analysis.report import figures
from analysis.report.figures.curves import curve_names
from analysis.report.figures.style import PaperFigure, Unsuited
from analysis.report.figures.terrain import default_pairs
from analysis.report.options import FigureOptions
from analysis.results import Fit

MOST_CURVES = 4

Name = tuple[str, ...]
"""A figure's kind, then the response, factors or curve that it shows."""


def surface_pairs(fit: Fit, options: FigureOptions) -> list[tuple[str, str]]:
    return [options.pair] if options.pair else default_pairs(fit, options.hold)


def suited(
    fit: Fit, options: FigureOptions, curves: bool = True
) -> Iterator[tuple[Name, PaperFigure]]:
    """Every figure that has something to show, drawn one at a time.

    Curves come from the records, so a study with several responses needs them only once.
    """
    response, hold = fit.response.name, options.hold
    wanted: dict[Name, Callable[..., PaperFigure]] = {
        ("effects", response): figures.effects,
        ("variance", response): figures.variance,
        ("differences", response): figures.differences,
        ("components", response): figures.components,
        ("main_effects", response): figures.main_effects,
        ("interactions", response): partial(figures.interactions, pair=options.pair, hold=hold),
    }
    for pair in surface_pairs(fit, options):
        wanted["surface", response, *pair] = partial(figures.surface, pair=pair, hold=hold)
        wanted["contour", response, *pair] = partial(figures.contour, pair=pair, hold=hold)
    wanted |= {
        ("pareto", response): figures.pareto,
        ("half_normal", response): figures.half_normal,
        ("cube", response): partial(figures.cube, hold=hold),
        ("residuals", response): figures.residuals,
    }
    if curves:
        wanted[("error_after_task",)] = figures.error_after_task
        for curve in curve_names(fit)[:MOST_CURVES]:
            wanted["learning_curves", curve] = partial(figures.learning_curves, curve=curve)
        wanted[("path_entropy",)] = figures.path_entropy
    width = {"width": options.width} if options.width else {}
    for name, draw in wanted.items():
        with contextlib.suppress(Unsuited):
            yield name, draw(fit, **width)
