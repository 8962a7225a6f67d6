"""A response surface as plain data, for the page's script to turn."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from analysis.factors import Level
from analysis.report.figures import style, surfaces
from analysis.report.figures.scales import axis_title
from analysis.report.naming import Names
from analysis.results import Fit


@style.styled
def scene(fit: Fit, pair: Sequence[str], hold: Mapping[str, Level]) -> dict[str, Any]:
    """Faces, observed points and axes, with every coordinate scaled to run from -1 to 1."""
    land, names = surfaces.solid_terrain(fit, pair, hold), Names(fit)
    heights = surfaces.height_ticks(land)
    x_rises, y_rises = surfaces.rising(land)
    z_ends = (heights[0], heights[-1])
    ends = [surfaces.extent(land.x, x_rises), surfaces.extent(land.y, y_rises), z_ends, z_ends]
    start, stop = np.array(ends).T

    def scaled(values: Any, axes: int | slice) -> list[Any]:
        share = (np.asarray(values) - start[axes]) / (stop[axes] - start[axes])
        return list(np.round(2 * share - 1, 3).tolist())

    def axis(index: int, positions: Any, labels: list[str], title: str) -> dict[str, Any]:
        ticks = list(zip(scaled(positions, index), labels, strict=True))
        return {"ticks": ticks, "title": style.wrap(title, 3.0 if index == 2 else 1.4)}

    x_positions, x_labels, x_key = surfaces.short_ticks(land.x, ascii_uppercase)
    y_positions, y_labels, y_key = surfaces.short_ticks(land.y, ascii_lowercase)
    faces = zip(scaled(land.faces(), slice(3)), surfaces.face_colours(land), strict=True)
    words = [f"{surfaces.subject(names, land)}. Dots: observed means.", x_key, y_key, land.note]
    return {
        "x": axis(0, x_positions, x_labels, axis_title(names, land.x)),
        "y": axis(1, y_positions, y_labels, axis_title(names, land.y)),
        "z": axis(2, heights, surfaces.height_labels(heights), names.response),
        "faces": [{"corners": corners, "colour": to_hex(colour)} for corners, colour in faces],
        "points": scaled(land.points, slice(4)),
        "caption": " ".join(filter(None, words)),
    }
