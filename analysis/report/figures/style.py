"""The one style of all figures, and a Figure that keeps it wherever it is saved.

Sizes are true print sizes: a figure goes into a paper unscaled, with 7 to 8 point text. The font
ships with matplotlib, so it is the same on every machine.
"""

import functools
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import matplotlib.style
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from analysis.report.escape import one_line
from doe.errors import InputError

INCHES = {"single": 3.25, "double": 6.75}
LABEL, SMALL = 8.0, 7.0
LINE = 1.25 * SMALL / 72
"""Height of a line of small text, in inches."""

# From Okabe and Ito's colour-blind safe set, dark and light in turn. Series also differ in marker
# and dashes, so colour alone never carries meaning.
COLOURS = ("#0072B2", "#E69F00", "#000000", "#56B4E9", "#D55E00", "#CC79A7", "#009E73", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
BLUE, ORANGE, INK, GREY, PALE = COLOURS[0], COLOURS[1], "#222222", "#777777", "#BBBBBB"
NOTE = "#555555"
COLOUR_MAP = "viridis"

_FONT = "DejaVu Sans"
_RC: dict[str, Any] = {
    **sns.axes_style("ticks"),
    "font.family": _FONT,
    "font.size": SMALL,
    "text.parse_math": False,
    "axes.labelsize": LABEL,
    "axes.titlesize": LABEL,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "legend.title_fontsize": LABEL,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.8,
    "lines.solid_capstyle": "butt",
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.pad": 2 for axis in "xy"},
    "figure.dpi": 150,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,
    "svg.hashsalt": "doe",
}
# Not between a key's letter and its meaning, nor before a short unit or a chain's ellipsis.
_AT_SPACE = r"(?<= )(?<!\b\w: )(?!= …|…|\([^)]{1,3}\))"
_AFTER_PUNCTUATION = r"(?<=[_/,=-])|(?<=\.)(?!\d)"
_NO_DATE = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}

P = ParamSpec("P")
R = TypeVar("R")


@contextmanager
def paper_style() -> Iterator[None]:
    """Our settings on matplotlib's defaults, whatever the user's matplotlibrc says."""
    with mpl.style.context(["default", _RC]):
        yield


def styled(function: Callable[P, R]) -> Callable[P, R]:
    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        with paper_style():
            return function(*args, **kwargs)

    return wrapper


class Unsuited(InputError):
    """This kind of figure has nothing to show for this study."""


class PaperFigure(Figure):
    """A Figure with a `caption`. It saves with TrueType fonts and no date, and shows in a notebook.

    matplotlib reads font and tick settings when it draws, long after a figure function returned.
    """

    caption = ""

    @styled
    def draw(self, renderer: Any) -> None:
        super().draw(renderer)

    @styled
    def savefig(self, fname: Any, **options: Any) -> None:
        kind = options.get("format") or Path(str(fname)).suffix[1:].lower()
        super().savefig(fname, **{"metadata": _NO_DATE.get(kind), **options})

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=150)
        return buffer.getvalue()


def inches(width: str) -> float:
    if width not in INCHES:
        raise InputError(f"width is 'single' or 'double', not {width!r}")
    return INCHES[width]


def new_figure(width: str, height: float, caption: str) -> PaperFigure:
    figure = PaperFigure(figsize=(inches(width), height), layout="constrained")
    figure.caption = caption
    return figure


def grow(figure: Figure, height: float) -> None:
    figure.set_figheight(figure.get_figheight() + height)


def grid_shape(panels: int, most_columns: int) -> tuple[int, int]:
    """Rows and columns, with the rows filled as evenly as may be."""
    rows = math.ceil(panels / most_columns)
    return rows, math.ceil(panels / rows)


def add_panels(figure: Figure, count: int, shape: tuple[int, int], share_y: bool) -> list[Axes]:
    """`count` panels, row by row, with none left over."""
    grid = figure.add_gridspec(*shape)
    panels: list[Axes] = []
    for index in range(count):
        first = panels[0] if panels and share_y else None
        panels.append(figure.add_subplot(grid[index], sharey=first))
        if share_y and index % shape[1]:
            panels[-1].tick_params(labelleft=False)
    return panels


def series(index: int) -> dict[str, Any]:
    """Colour, marker and dashes of the `index`-th series."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[(index + index // len(COLOURS)) % len(MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
    }


def draw_runs(axes: Axes, x: Any, y: Any, color: str = GREY, marker: str = "o") -> None:
    """Single runs as small dots: fainter when there are many, and one image when thousands."""
    crowding = max(len(y) / 50, 1)
    axes.plot(
        x,
        y,
        linestyle="",
        marker=marker,
        markersize=max(2.6 / crowding**0.2, 1.2),
        markeredgewidth=0,
        color=color,
        alpha=max(0.6 / crowding**0.4, 0.15),
        rasterized=len(y) > 1500,
    )


def legend(
    owner: Figure | Axes,
    entries: Sequence[tuple[Any, str]],
    title: str | None,
    room: float,
    **place: Any,
) -> float:
    """A legend in as many columns as fit in `room` inches. Returns its height."""
    dashed = any(handle.get_linestyle() not in ("None", "solid") for handle, _ in entries)
    handle = 0.42 if dashed else 0.3
    labels = [wrap(label, room - handle) for _, label in entries]
    widths = [text_width(label) + handle for label in labels]
    fitting = len(labels) if sum(widths) <= room else max(int(room // max(widths)), 1)
    rows, columns = grid_shape(len(labels), fitting)
    title = title and wrap(title, room, LABEL)
    drawn = owner.legend(
        [handle for handle, _ in entries],
        ["label"] * len(labels),
        title=title,
        ncols=columns,
        columnspacing=1.2,
        handlelength=2.4 if dashed else 1.2,
        handletextpad=0.5,
        borderaxespad=0.1,
        labelspacing=0.3,
        **place,
    )
    # Set afterwards, since matplotlib drops a label that starts with an underscore.
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)
    drawn.get_title().set_multialignment("center")
    return LINE * (rows * (lines(*labels) + 0.3) + (1.2 * lines(title) if title else 0)) + 0.1


def add_legend(
    figure: Figure, entries: Sequence[tuple[Any, str]], title: str | None = None
) -> None:
    """A legend above the panels; the figure grows to hold it."""
    room = figure.get_figwidth() - 0.1
    grow(figure, legend(figure, entries, title, room, loc="outside upper center"))


def add_note(figure: Figure, *sentences: str) -> None:
    """Small print under the panels; the figure grows to hold it."""
    if note := " ".join(filter(None, sentences)):
        text = wrap(note, figure.get_figwidth() - 0.2, SMALL - 0.5)
        figure.supxlabel(text, fontsize=SMALL - 0.5, color=NOTE)
        grow(figure, lines(text) * LINE + 0.05)


@functools.cache
def _advance(char: str) -> float:
    """Width of a character in ems; measured between bars, so that a space counts."""
    font = FontProperties(family=[_FONT], size=100)
    with_char, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{char}|", "||")
    )
    return (with_char - without) / 100


def text_width(text: str, size: float = SMALL) -> float:
    """Width of the longest line, in inches."""
    return max(sum(map(_advance, line)) for line in text.split("\n")) * size / 72


def narrowest(text: str) -> float:
    """The least width at which `wrap` breaks no word apart."""
    return max(map(text_width, re.split(f" |{_AFTER_PUNCTUATION}", one_line(text))))


def lines(*texts: str) -> int:
    return max(text.count("\n") + 1 for text in texts)


def wrap(text: str, width: float, size: float = SMALL) -> str:
    """`text` on lines of at most `width` inches. Nothing is cut off.

    Lines end between phrases if that takes no more of them, and otherwise at any space. A word
    that is too long is broken after punctuation or, failing that, anywhere.
    """
    phrases = re.split(r"(?<= )(?=\([^)]{4}|= [^…])|(?<=× )", one_line(text))
    return min((_fill(start, width, size) for start in (phrases, [one_line(text)])), key=lines)


def _fill(pieces: list[str], width: float, size: float) -> str:
    def fits(text: str) -> bool:
        return text_width(text.rstrip(), size) <= width

    for gap in (_AT_SPACE, r"(?<= )", _AFTER_PUNCTUATION, r"(?<=.)"):
        pieces = [part for p in pieces for part in ([p] if fits(p) else re.split(gap, p))]
    rows = [""]
    for piece in pieces:
        if rows[-1] and not fits(rows[-1] + piece):
            rows.append("")
        rows[-1] += piece
    return "\n".join(row.strip() for row in rows if row.strip())
