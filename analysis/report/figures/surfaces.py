"""The response surface over two factors, in three dimensions and from above."""

import math
from collections.abc import Mapping, Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from analysis.factors import Level
from analysis.report.figures import style
from analysis.report.figures.scales import Scale, axis_title, label_x
from analysis.report.figures.style import GREY, INK, LABEL, PaperFigure, styled
from analysis.report.figures.terrain import Terrain, terrain, value_labels
from analysis.report.naming import Names
from analysis.report.rounding import number
from analysis.results import Fit

_LINES: dict[str, Any] = {"colors": "white", "linewidths": 0.4, "linestyles": "solid"}
_DOT: dict[str, Any] = {"marker": "o", "linestyle": "", "color": "white", "markeredgecolor": INK}


def solid_terrain(
    fit: Fit, pair: Sequence[str] | None, hold: Mapping[str, Level] | None
) -> Terrain:
    """The terrain as it is shown in three dimensions."""
    return terrain(fit, pair, hold, steps=17, half_tile=0.24)


def face_colours(land: Terrain) -> np.ndarray:
    heights = land.faces()[:, :, 2].mean(axis=1)
    return mpl.colormaps[style.COLOUR_MAP](Normalize(*land.limits)(heights))


def extent(scale: Scale, lowest_first: bool = True) -> tuple[float, float]:
    margin = 0.06 * scale.end if scale.smooth else 0.45
    ends = (-margin, scale.end + margin)
    return ends if lowest_first else (ends[1], ends[0])


def rising(land: Terrain) -> tuple[bool, bool]:
    """Whether the surface rises along x, and along y. It is best seen from its low corner."""
    x, y, z = land.faces().mean(axis=1).T
    return bool(np.dot(x - x.mean(), z) >= 0), bool(np.dot(y - y.mean(), z) >= 0)


def height_ticks(land: Terrain) -> np.ndarray:
    """Round values from just below the surface to just above it."""
    low, high = land.limits
    locator = MaxNLocator(5, steps=[1, 2, 5, 10])
    return np.asarray(locator.tick_values(low - 0.02 * (high - low), high))


def height_labels(ticks: np.ndarray) -> list[str]:
    places = -math.floor(math.log10(ticks[1] - ticks[0]) + 1e-6)
    return [number(tick, places).replace("-", "−") for tick in ticks]


def short_ticks(scale: Scale, letters: str) -> tuple[list[float], list[str], str]:
    """Ticks for a slanting axis. Levels too long for it become letters, which the key explains."""
    positions, labels = scale.ticks(0.9)
    room = 0.6 if len(labels) <= 4 else 0.2
    if scale.smooth or max(map(style.text_width, labels)) <= room:
        return positions, labels, ""
    key = "; ".join(f"{letter}: {label}" for letter, label in zip(letters, labels, strict=False))
    return positions, list(letters[: len(labels)]), key + "."


@styled
def surface(
    fit: Fit,
    *,
    pair: Sequence[str] | None = None,
    hold: Mapping[str, Level] | None = None,
    width: str = "single",
) -> PaperFigure:
    """The fitted response over `pair` in three dimensions, with the observed cell means on it."""
    land, names = solid_terrain(fit, pair, hold), Names(fit)
    *x_ticks, x_key = short_ticks(land.x, ascii_uppercase)
    *y_ticks, y_key = short_ticks(land.y, ascii_lowercase)

    # matplotlib's layout engines do not measure 3D axes, so the parts are placed in inches.
    wide = style.inches(width)
    margin = max(0.35, *map(style.text_width, height_labels(height_ticks(land))))
    side = min(wide - 2 * margin, 3.8)
    title = style.wrap(names.response, wide - 0.3, LABEL)
    x_title, y_title = (
        style.wrap(axis_title(names, scale), side / 2 + 0.1, LABEL) for scale in (land.x, land.y)
    )
    words = " ".join(filter(None, ["Dots: observed means.", x_key, y_key, land.note]))
    note = style.wrap(words, wide - 0.2, style.SMALL - 0.5)
    above_note = 0.1 + style.lines(note) * style.LINE
    floor = above_note + 0.14 * style.lines(x_title, y_title) + 0.02
    tall = floor + 0.92 * side + 0.14 * style.lines(title) + 0.08
    figure = PaperFigure(figsize=(wide, tall))
    figure.caption = f"Response surface of {subject(names, land)}. {_reading(land)}{names.goal}"

    left = (wide - side) / 2 + 0.08
    place = (left / wide, (floor - 0.02 * side) / tall, side / wide, side / tall)
    axes: Any = figure.add_axes(place, projection="3d", computed_zorder=False, facecolor="none")
    _draw_solid(axes, land)
    axes.set_xticks(*x_ticks, ha="left", va="center")
    axes.set_yticks(*y_ticks, ha="right", va="center")
    for x, y, text, size, colour in [
        (0.5 * wide, tall - 0.05, title, LABEL, INK),
        (wide / 2 + 0.32 * side, floor, x_title, LABEL, INK),
        (wide / 2 - 0.29 * side, floor, y_title, LABEL, INK),
        (0.5 * wide, above_note - 0.06, note, style.SMALL - 0.5, style.NOTE),
    ]:
        figure.text(x / wide, y / tall, text, ha="center", va="top", size=size, color=colour)
    return figure


def _draw_solid(axes: Any, land: Terrain) -> None:
    ticks = height_ticks(land)
    faces, colours = land.faces(), face_colours(land)
    shadows = np.array(
        [
            [(patch.x[i], patch.y[j], ticks[0]) for i, j in [(0, 0), (-1, 0), (-1, -1), (0, -1)]]
            for patch in land.patches
        ]
    )
    axes.add_collection3d(Poly3DCollection(shadows, facecolor="#00000014", zorder=1))
    x, y, observed, fitted = land.points.T
    if len(x):
        stems = [[(a, b, ticks[0]), (a, b, c)] for a, b, c in zip(x, y, fitted, strict=True)]
        gaps = [[(a, b, c), (a, b, d)] for a, b, c, d in land.points]
        axes.add_collection3d(Line3DCollection(stems, color=GREY, linewidth=0.5, zorder=2))
        axes.add_collection3d(Line3DCollection(gaps, color=INK, linewidth=0.7, zorder=4))
        axes.plot(x, y, observed, **_DOT, zorder=5)
    edges = colours * [0.85, 0.85, 0.85, 1] if land.x.smooth and land.y.smooth else colours
    axes.add_collection3d(
        Poly3DCollection(faces, facecolor=colours, edgecolor=edges, linewidth=0.3, zorder=3)
    )
    x_rises, y_rises = rising(land)
    axes.set(xlim=extent(land.x, x_rises), ylim=extent(land.y, y_rises))
    axes.set_zticks(ticks, height_labels(ticks), ha="right", va="center")
    axes.set_zlim(ticks[0], ticks[-1])
    axes.view_init(elev=24, azim=-132)
    axes.set_box_aspect((1, 1, 0.85), zoom=0.97)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.set_pane_color("#FFFFFF00")
    axes.tick_params(pad=-3)


@styled
def contour(
    fit: Fit,
    *,
    pair: Sequence[str] | None = None,
    hold: Mapping[str, Level] | None = None,
    width: str = "single",
) -> PaperFigure:
    """The fitted response over `pair` from above, with the observed cell means on it."""
    land, names = terrain(fit, pair, hold, steps=41, half_tile=0.44), Names(fit)
    wide = style.inches(width)
    positions, labels = land.y.ticks(2.6)
    labels = [style.wrap(label, 0.22 * wide) for label in labels]
    tall = max(2.0 if width == "single" else 3.2, len(labels) * (style.lines(*labels) + 1) * 0.12)
    y_title, z_title = (
        style.wrap(text, tall, LABEL) for text in (axis_title(names, land.y), names.response)
    )
    caption = f"Contours of {subject(names, land)}. {_reading(land)}{names.goal}"
    figure = style.new_figure(width, tall + 0.1, caption)
    axes = figure.add_subplot()
    taken = max(map(style.text_width, labels)) + 0.14 * (
        style.lines(y_title) + style.lines(z_title)
    )
    length = wide - taken - 0.85
    style.grow(figure, label_x(axes, names, land.x, length))
    axes.set_yticks(positions, labels)
    axes.set_ylabel(y_title)
    overhang = 0.04 + max(map(style.text_width, value_labels(land.limits))) / 2
    beside = overhang / max(length - 2 * overhang, overhang)
    x_margin = beside * land.x.end if land.x.smooth else 0.5
    y_margin = 0.08 * land.y.end if land.y.smooth else 0.5
    axes.set(xlim=(-x_margin, land.x.end + x_margin), ylim=(-y_margin, land.y.end + y_margin))

    bands = MaxNLocator(12, steps=[1, 2, 2.5, 5, 10]).tick_values(*land.limits)
    for patch in land.patches:
        filled = axes.contourf(patch.x, patch.y, patch.z, bands, cmap=style.COLOUR_MAP)
        if crossed := [band for band in bands if patch.z.min() < band < patch.z.max()]:
            axes.contour(patch.x, patch.y, patch.z, crossed, **_LINES)
    bar = figure.colorbar(filled, label=z_title, aspect=22, pad=0.03)
    bar.ax.tick_params(length=0)
    bar.ax.spines[:].set_visible(False)
    numbered = _draw_means(axes, land, length, tall)
    marks = "Numbers: observed means." if numbered else "Dots: settings that were run."
    style.add_note(figure, marks, _mark_stationary(axes, fit, land), land.note)
    return figure


def _draw_means(axes: Axes, land: Terrain, wide: float, tall: float) -> bool:
    """Write each observed mean at its place, or draw dots if the numbers would touch."""
    x, y, observed, _ = land.points.T
    labels = value_labels(observed)
    across = abs(x[:, None] - x) * wide / np.ptp(axes.get_xlim())
    up = abs(y[:, None] - y) * tall / np.ptp(axes.get_ylim())
    widest = max(map(style.text_width, labels), default=0) + 0.04
    if ((across < widest) & (up < 0.15)).sum() > len(labels):
        axes.plot(x, y, **_DOT, markersize=3)
        return False
    box = {"boxstyle": "round,pad=0.18", "facecolor": "white", "edgecolor": INK, "linewidth": 0.4}
    for a, b, label in zip(x, y, labels, strict=True):
        axes.text(a, b, label, ha="center", va="center_baseline", size=style.SMALL - 0.5, bbox=box)
    return True


def _mark_stationary(axes: Axes, fit: Fit, land: Terrain) -> str:
    """A star, where the stationary point lies in the plane that is drawn."""
    found = fit.surface
    if not (found and found.stationary and found.inside and len(fit.factors) == 2):
        return ""
    x, y = (s.positions([found.stationary.settings[s.factor.name]]) for s in (land.x, land.y))
    across, up = (land.points[:, :2] - [x[0], y[0]]).T
    if ((abs(across) < 0.13 * land.x.end) & (abs(up) < 0.07 * land.y.end)).any():
        return ""  # it would hide an observed mean
    axes.plot(x, y, "*", color="white", markeredgecolor=INK, markersize=8, markeredgewidth=0.6)
    return f"Star: the fitted {found.kind}."


def subject(names: Names, land: Terrain) -> str:
    return f"{names.response} over {land.x.factor.label} and {land.y.factor.label}"


def _reading(land: Terrain) -> str:
    apart = "" if land.x.smooth and land.y.smooth else " Separate levels are drawn apart."
    return f"Colour gives the model's mean.{apart}"
