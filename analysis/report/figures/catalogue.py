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
"""A figure's kind, then the factors or the curve that it shows."""


def surface_pairs(fit: Fit, options: FigureOptions) -> list[tuple[str, str]]:
    return [options.pair] if options.pair else default_pairs(fit, options.hold)


def suited(fit: Fit, options: FigureOptions) -> Iterator[tuple[Name, PaperFigure]]:
    """Every figure that has something to show, drawn one at a time."""
    hold = options.hold
    wanted: dict[Name, Callable[..., PaperFigure]] = {
        ("effects",): figures.effects,
        ("variance",): figures.variance,
        ("differences",): figures.differences,
        ("components",): figures.components,
        ("main_effects",): figures.main_effects,
        ("interactions",): partial(figures.interactions, pair=options.pair, hold=hold),
    }
    for pair in surface_pairs(fit, options):
        wanted["surface", *pair] = partial(figures.surface, pair=pair, hold=hold)
        wanted["contour", *pair] = partial(figures.contour, pair=pair, hold=hold)
    wanted |= {
        ("cube",): partial(figures.cube, hold=hold),
        ("pareto",): figures.pareto,
        ("half_normal",): figures.half_normal,
        ("error_after_task",): figures.error_after_task,
        **{
            ("learning_curves", curve): partial(figures.learning_curves, curve=curve)
            for curve in curve_names(fit)[:MOST_CURVES]
        },
        ("path_entropy",): figures.path_entropy,
        ("residuals",): figures.residuals,
    }
    width = {"width": options.width} if options.width else {}
    for name, draw in wanted.items():
        with contextlib.suppress(Unsuited):
            yield name, draw(fit, **width)
