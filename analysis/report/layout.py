"""A table of ready-made text, and its layout as plain text, Markdown and LaTeX."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from rich.cells import cell_len

from analysis.report import escape

LINE = 100
"""Prose in the terminal wraps at this many characters."""

NOT_SIGNIFICANT = "ns"

# Characters of \footnotesize text across a column and across the page of a two-column article.
_COLUMN, _PAGE = 52, 112
_GAP = 2


@dataclass(frozen=True)
class Table:
    """The first `names` columns hold users' text and are set left; the others hold numbers."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    names: int = 1
    notes: tuple[str, ...] = ()


def table(
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    names: int = 1,
    notes: Sequence[str] = (),
) -> Table:
    """A `Table` without the columns that are empty in every row, and without empty notes."""
    keep = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return Table(
        title,
        tuple(header[i] for i in keep),
        tuple(tuple(row[i] for i in keep) for row in rows),
        sum(i < names for i in keep),
        tuple(note for note in notes if note),
    )


def paragraph(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        escape.one_line(text),
        LINE,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def as_text(table: Table) -> str:
    """Aligned columns; long names continue on the next line."""
    limit = _name_limit(table, LINE + 10)
    rows: list[tuple[str, ...]] = []
    for row in table.rows:
        parts = [textwrap.wrap(cell, limit, break_long_words=False) for cell in row[: table.names]]
        rows += zip_longest(*parts, *([cell] for cell in row[table.names :]), fillvalue="")
    grid = _padded(replace(table, rows=tuple(rows)), escape.one_line)
    head, *body = ("  ".join(row).rstrip() for row in grid)
    rule = "-" * max(map(cell_len, [head, *body]))
    return "\n".join([paragraph(table.title), head, rule, *body, *map(paragraph, table.notes)])


def as_markdown(table: Table) -> str:
    head, *body = _padded(table, escape.markdown)
    dashes = ["-" * max(cell_len(cell) - 1, 2) for cell in head]
    rule = [f":{dash}" if i < table.names else f"{dash}:" for i, dash in enumerate(dashes)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
    title = f"**{escape.markdown(table.title)}**"
    return "\n\n".join([title, grid, *map(escape.markdown, table.notes)])


def as_latex(table: Table, label: str) -> str:
    """A booktabs float: one column wide if it fits, else across the page with long names broken."""
    widths, limit = _widths([table.header, *table.rows]), _name_limit(table, _PAGE)

    def line(row: Sequence[str], numbers: Callable[[str], str]) -> str:
        names = [_latex_name(cell, limit) for cell in row[: table.names]]
        return "    " + " & ".join([*names, *map(numbers, row[table.names :])]) + r" \\"

    environment = "table" if sum(widths) + _GAP * len(widths) <= _COLUMN else "table*"
    columns = "l" * table.names + "r" * (len(widths) - table.names)
    caption = " ".join([table.title + ".", *table.notes])
    return "\n".join(
        [
            rf"\begin{{{environment}}}[tp]",
            r"  \centering",
            rf"  \caption{{{latex_prose(caption)}}}",
            rf"  \label{{tab:{label}}}",
            r"  \medskip\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"  \begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            r"    \toprule",
            line(table.header, escape.latex),
            r"    \midrule",
            *(line(row, _latex_number) for row in table.rows),
            r"    \bottomrule",
            r"  \end{tabular}",
            rf"\end{{{environment}}}",
        ]
    )


def latex_prose(text: str) -> str:
    """Escaped text in which a line may end inside a long name, after `_` or `/`."""
    return " ".join(
        re.sub(r"\\_|/", r"\g<0>\\allowbreak{}", escape.latex(word))
        if len(word) > 20
        else escape.latex(word)
        for word in text.split(" ")
    )


def _latex_name(cell: str, limit: int) -> str:
    if cell_len(cell) <= limit:
        return escape.latex(cell)
    return rf"\parbox[t]{{{limit / _PAGE:.2f}\textwidth}}{{\raggedright {latex_prose(cell)}\strut}}"


def _latex_number(cell: str) -> str:
    if not re.fullmatch(r"[-<(]*\d[-+\d.e, )]*", cell):
        return escape.latex(cell)
    math = re.sub(r"e\+?(-?)0*(\d+)", r"{\\times}10^{\1\2}", cell)
    return "$" + math.replace(", ", r",\,").replace("<", "{<}") + "$"


def _widths(grid: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*grid, strict=True)]


def _name_limit(table: Table, line: int) -> int:
    """The most characters that a column of names can have if a row is to fit in `line`."""
    widths = _widths([table.header, *table.rows])
    spare = line - sum(widths[table.names :]) - _GAP * len(widths)
    limit = max(spare, 12)
    while limit > 12 and sum(min(width, limit) for width in widths[: table.names]) > spare:
        limit -= 1
    return limit


def _padded(table: Table, escaped: Callable[[str], str]) -> list[list[str]]:
    grid = [[escaped(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = _widths(grid)

    def pad(cell: str, column: int) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return cell + space if column < table.names else space + cell

    return [[pad(cell, column) for column, cell in enumerate(row)] for row in grid]
