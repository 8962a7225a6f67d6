"""Writing a study's report folder: figures, tables, the methods paragraph and report.html."""

import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from analysis.report import escape
from analysis.report.figures.catalogue import Name, suited
from analysis.report.figures.style import INCHES, PaperFigure
from analysis.report.layout import latex_prose
from analysis.report.methods import methods
from analysis.report.options import FigureOptions
from analysis.report.page import Picture, page
from analysis.report.tables import render
from analysis.results import Fit

MANIFEST = ".written"
"""Lists the last report's files, so that the next can remove those that it does not replace."""


def write_report(
    fits: Sequence[Fit], folder: str | Path, options: FigureOptions | None = None
) -> list[Path]:
    """Write the report of one study's fits. Returns the files, report.html first.

    Figures of an earlier report that this one does not have are removed, so the folder never mixes
    two analyses. Files that no report wrote are left alone.
    """
    folder, options = Path(folder), options or FigureOptions()
    files: dict[str, bytes] = {}
    pictures = [list(_save(suited(fit, options.of(fit), fit is fits[0]), files)) for fit in fits]
    paragraphs = [methods(fit) for fit in fits]
    study = escape.slug(fits[0].name)
    texts = {
        "report.html": page(fits, pictures, options),
        "tables.tex": render(fits, "latex"),
        "tables.md": render(fits, "markdown"),
        # The byte-order mark makes Excel read accents as UTF-8.
        "tables.csv": "\ufeff" + render(fits, "csv"),
        "methods.txt": "\n\n".join(paragraphs),
        "methods.tex": "\n\n".join(map(latex_prose, paragraphs)),
        "figures.tex": "\n\n".join(_float(each, study) for each in itertools.chain(*pictures)),
    }
    files = {name: f"{text}\n".encode() for name, text in texts.items()} | files
    _replace_folder(folder, files)
    return [folder / name for name in files]


def _save(
    figures: Iterator[tuple[Name, PaperFigure]], files: dict[str, bytes]
) -> Iterator[Picture]:
    """Add each figure to `files` in every format."""
    for parts, figure in figures:
        stem = wanted = "_".join(map(escape.slug, parts))
        # Different names can have one slug, and some file systems ignore letter case.
        taken = {name.lower() for name in files}
        for number in itertools.count(2):
            if f"{stem}.pdf".lower() not in taken:
                break
            stem = f"{wanted}-{number}"
        files |= {f"{stem}.{suffix}": data for suffix, data in _formats(figure).items()}
        wide = figure.get_figwidth() > INCHES["single"]
        yield Picture(stem, figure.caption, wide, files[f"{stem}.svg"])


def _formats(figure: PaperFigure) -> dict[str, bytes]:
    saved = {}
    for suffix in ("png", "pdf", "svg"):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix)
        saved[suffix] = buffer.getvalue()
        # The first format's layout serves all three, which halves the time.
        figure.set_layout_engine(None)
    return saved


def _float(picture: Picture, study: str) -> str:
    environment = "figure*" if picture.wide else "figure"
    return "\n".join(
        [
            rf"\begin{{{environment}}}[tp]",
            r"  \centering",
            rf"  \includegraphics[width=\linewidth]{{{picture.stem}.pdf}}",
            rf"  \caption{{{latex_prose(picture.caption)}}}",
            rf"  \label{{fig:{study}-{picture.stem}}}",
            rf"\end{{{environment}}}",
        ]
    )


def _replace_folder(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / MANIFEST
    earlier = set(manifest.read_text(errors="replace").split()) if manifest.exists() else set()
    for path in list(folder.iterdir()):
        if path.name in earlier:
            path.unlink()
    manifest.write_text("\n".join(files) + "\n")
    for name, data in files.items():
        (folder / name).write_bytes(data)
