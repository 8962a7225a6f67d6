"""The cube plot: observed means at the corners of three two-level factors."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from analysis.factors import Level
from analysis.report.figures import style
from analysis.report.figures.scales import others
from analysis.report.figures.style import GREY, INK, LABEL, PaperFigure, Unsuited, styled
from analysis.report.figures.terrain import chosen_factors, observed_means, value_labels
from analysis.report.naming import Names
from analysis.report.options import held_levels
from analysis.report.ranking import ranked_factors
from analysis.results import Fit

_CORNERS = list(itertools.product((0, 1), repeat=3))


@styled
def cube(
    fit: Fit,
    *,
    factors: Sequence[str] | None = None,
    hold: Mapping[str, Level] | None = None,
    width: str = "single",
) -> PaperFigure:
    """The three largest two-level factors, or `factors`, as the edges of a cube."""
    held = held_levels(fit, hold, factors or ())
    pool = chosen_factors(fit, factors, held, 3) if factors else ranked_factors(fit)
    chosen = [f for f in pool if len(f.levels) == 2 and f.name not in held][:3]
    if len(chosen) < 3:
        raise Unsuited("a cube plot needs three factors of two levels")
    names, means = Names(fit), observed_means(fit, chosen, held)
    settings = {c: tuple(f.levels[i] for f, i in zip(chosen, c, strict=True)) for c in _CORNERS}
    run = {corner: means[setting] for corner, setting in settings.items() if setting in means}
    labels = dict(zip(run, value_labels(list(run.values())), strict=True))

    wide = style.inches(width)
    side = 1.2 if width == "single" else 2.2
    edges = np.array([[side, 0], [0, side], [0.45 * side, 0.36 * side]])
    left = wide / 2 - 0.8 * side - 0.1
    rooms = [side + 0.3, 1.3 * side, wide - left - 1.3 * side - 0.27]
    titles = [names.direction(factor.name) for factor in chosen]
    key = ""
    if any(
        style.narrowest(text) * LABEL / style.SMALL > room or style.text_width(text) > 1.7 * room
        for text, room in zip(titles, rooms, strict=True)
    ):
        titles = [names.letter(factor.name) for factor in chosen]
        key = names.key([factor.name for factor in chosen])
    across, up, back = map(style.wrap, titles, rooms, [LABEL] * 3)
    title = style.wrap(names.response, wide - 0.3, LABEL)
    rest = others(fit, [factor.name for factor in chosen], held)
    gaps = "An empty corner was not run." if len(run) < 8 else ""
    note = style.wrap(" ".join(filter(None, [key, "Observed means.", gaps, rest])), wide - 0.2, 6.5)

    # The axes' unit is the inch, with the origin at the cube's front lower left corner.
    below = max(0.27 + 0.14 * style.lines(across), 0.14 * style.lines(back)) + 0.08
    bottom = below + style.lines(note) * style.LINE + 0.05
    top = 1.36 * side + 0.25 + 0.14 * style.lines(title)
    figure = PaperFigure(figsize=(wide, bottom + top))
    figure.caption = (
        f"Cube plot of {names.response}. Each arrow points from a factor's low level to its high."
    )
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-left, wide - left), ylim=(-bottom, top))
    axes.set_axis_off()
    for start, end in itertools.combinations(_CORNERS, 2):
        if np.abs(np.subtract(start, end)).sum() == 1:
            hidden = (0, 0, 1) in (start, end)
            line = np.array([start, end]) @ edges
            axes.plot(*line.T, color=GREY, linewidth=0.8, linestyle=":" if hidden else "-")
    box = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": style.BLUE}
    for corner in _CORNERS:
        x, y = np.array(corner) @ edges
        if corner in labels:
            axes.text(x, y, labels[corner], ha="center", va="center_baseline", bbox=box)
        else:
            axes.plot(x, y, "o", color="white", markeredgecolor=GREY)

    arrow = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.7, "mutation_scale": 7}
    starts = np.array([[0, -0.19], [-0.19, 0], [side + 0.22, -0.02]])
    for start, edge in zip(starts, edges, strict=True):
        axes.annotate("", start + 0.85 * edge, start + 0.15 * edge, arrowprops=arrow)
    axes.text(side / 2, -0.27, across, ha="center", va="top", size=LABEL)
    axes.text(-0.27, 0.55 * side, up, ha="right", va="center", ma="center", rotation=90, size=LABEL)
    axes.text(1.3 * side + 0.22, 0.12 * side, back, ha="left", va="top", size=LABEL)
    middle = wide / 2 - left
    axes.text(middle, top - 0.05, title, ha="center", va="top", size=LABEL)
    axes.text(middle, -below, note, ha="center", va="top", size=6.5, color=style.NOTE)
    return figure
