"""Read a CSV file as people save them, into numbers and text. The index is the line number."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

import charset_normalizer
import pandas as pd

from analysis.factors import Level
from doe.errors import InputError

MAX_BYTES = 500 * 2**20
SEPARATORS = ",;\t|"
HEAD = 200  # the rows that decide the separator and the header

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DECIMAL = {mark: re.compile(rf"[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark} '’]\d{{3}})+([{other}]\d+)?")
    for mark, other in (".,", ",.")
}
_TOTALS = re.compile(r"(grand |sub)?totals?|sum|average|avg|mean|median|std|stdev", re.IGNORECASE)

Row = tuple[int, list[str]]


def read_table(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The table, with None for an empty cell, and notes on what was skipped or merged."""
    text = _text(path)
    try:
        separator = max(SEPARATORS, key=lambda mark: _regularity(text, mark))
        rows = _rows(text, separator)
    except csv.Error as error:
        raise InputError(f"this is not a CSV table: {error}.") from None
    header, body, notes = _header_and_body(rows)
    columns: dict[str, list[str]] = {}
    for position, name in enumerate(header):
        cells = [row[position] if position < len(row) else "" for _, row in body]
        if name in columns and cells != columns[name]:
            raise InputError(f"two columns are called '{name}'. Rename one.")
        if name:
            columns[name] = cells
        elif position and any(cells):
            notes.append(f"Column {position + 1} has no name and is left out.")
    lines = pd.Index([line for line, _ in body], name="line")
    decimal = _decimal_mark(columns, separator)
    table = {name: _typed(name, cells, lines, decimal, notes) for name, cells in columns.items()}
    return pd.DataFrame(table, index=lines), notes


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"the file is over the limit of {MAX_BYTES >> 20} MB.")
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1).best()
    if text is None or "\0" in str(text):
        raise InputError("this is not a text table. Save it as CSV.")
    return str(text).lstrip("\ufeff")


def _rows(text: str, separator: str, limit: int | None = None) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return list(itertools.islice(((line, row) for line, row in rows if any(row)), limit))


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows split into the usual number of cells, and that number."""
    widths = Counter(len(row) for _, row in _rows(text[:200_000], separator, HEAD) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _header_and_body(rows: list[Row]) -> tuple[list[str], list[Row], list[str]]:
    widths = Counter(filled for _, row in rows[:HEAD] if (filled := _filled(row)) > 1)
    if not widths:
        raise InputError("there is no table here: it needs a header and two or more columns.")
    usual = max(widths, key=lambda width: (widths[width], width))
    # The header is the first row as full as the others. An index column may lack a name.
    start = next(
        i
        for i, (_, row) in enumerate(rows)
        if _filled(row) >= usual
        or (_filled(row) == usual - 1 > 1 and len(row) >= usual and not row[0])
    )
    line, header = rows[start]
    if sum(bool(_PLAIN.fullmatch(cell)) for cell in header) * 2 >= _filled(header):
        raise InputError(f"line {line} should name the columns, but it holds numbers.")
    body = [(line, row) for line, row in rows[start + 1 :] if row != header]
    notes = []
    while body and _is_footer(body, usual):
        line, row = body.pop()
        notes.append(f"Line {line} ('{next(filter(None, row))}') is not a run and is left out.")
    for line, row in body:
        if len(row) > len(header) and any(row[len(header) :]):
            raise InputError(
                f"line {line} has {len(row)} cells, and the header has {len(header)}. "
                "Put quotes around a value that holds the separator."
            )
    if not body:
        raise InputError("the table has a header and no rows.")
    return [" ".join(name.split()) for name in header], body, notes


def _is_footer(body: list[Row], usual: int) -> bool:
    """Whether the last row is a remark or a total. 'mean' may also be a level, if it recurs."""
    row = body[-1][1]
    column, first = next((i, cell) for i, cell in enumerate(row) if cell)
    recurs = any(other[column : column + 1] == [first] for _, other in body[:-1])
    total = _TOTALS.fullmatch(first.rstrip(":")) and _filled(row) < usual
    remark = _filled(row) == 1 and not _PLAIN.fullmatch(first)
    return bool(total or remark or first.casefold() in ("total", "grand total")) and not recurs


def _bare(cell: str) -> str:
    """Without what a spreadsheet puts around a number."""
    cell = normalize("NFKC", cell).replace("−", "-")
    return cell.removeprefix("'").removesuffix("%").strip()


def _decimal_mark(columns: dict[str, list[str]], separator: str) -> str | None:
    """'.' or ',', from the numbers that can be read in one way only. None if there are none."""
    cells = {_bare(cell) for column in columns.values() for cell in column[: 10 * HEAD]}
    for mark, other in ".,", ",.":
        if any(
            (_DECIMAL[mark].fullmatch(cell) or (_GROUPED[other].fullmatch(cell) and mark in cell))
            and not _GROUPED[mark].fullmatch(cell)
            for cell in cells
        ):
            return mark
    return "." if separator == "," else None


def _number(cell: str, decimal: str | None) -> float | int | None:
    cell = _bare(cell)
    group = "." if decimal == "," else ","
    if _GROUPED[group].fullmatch(cell):
        cell = re.sub(rf"[{group} '’]", "", cell)
    if decimal == ",":
        cell = cell.replace(",", ".")
    if not _PLAIN.fullmatch(cell):
        return None
    return int(cell) if len(cell) < 19 and cell.lstrip("+-").isdigit() else float(cell)


def _typed(
    name: str, cells: list[str], lines: pd.Index, decimal: str | None, notes: list[str]
) -> pd.Series:
    """Numbers as numbers. Text that differs only in case is one value, as most often spelled."""
    values: dict[str, Level | None] = {"": None}
    spellings: dict[str, str] = {}
    counts = Counter(cells)
    for cell in sorted(counts.keys() - {""}, key=lambda cell: (-counts[cell], cell)):
        if decimal is None and "," in cell and _GROUPED[","].fullmatch(_bare(cell)):
            raise InputError(
                f"line {lines[cells.index(cell)]}: {name} is '{cell}', which could have a decimal "
                "comma or a thousands separator. Write it with a decimal point or with neither."
            )
        number = _number(cell, decimal)
        if number is not None and math.isfinite(number):
            values[cell] = number
            continue
        text = " ".join(cell.split())
        values[cell] = first = spellings.setdefault(normalize("NFKC", text).casefold(), text)
        if first != text and 2 * len(counts) <= len(cells):
            notes.append(f"In {name}, '{text}' is read as '{first}'.")
    numeric = not spellings and "" not in counts
    return pd.Series([values[cell] for cell in cells], lines, None if numeric else object)
