"""Each figure is a function of a fitted object that returns a matplotlib Figure.

All take `width`, "single" or "double" column. One that does not suit the study raises `Unsuited`.
"""

from analysis.report.figures.corners import cube
from analysis.report.figures.curves import error_after_task, learning_curves, path_entropy
from analysis.report.figures.diagnostics import half_normal, residuals
from analysis.report.figures.profiles import interactions, main_effects
from analysis.report.figures.rows import components, differences, effects, pareto, variance
from analysis.report.figures.style import Unsuited
from analysis.report.figures.surfaces import contour, surface

__all__ = [
    "Unsuited",
    "components",
    "contour",
    "cube",
    "differences",
    "effects",
    "error_after_task",
    "half_normal",
    "interactions",
    "learning_curves",
    "main_effects",
    "pareto",
    "path_entropy",
    "residuals",
    "surface",
    "variance",
]
