"""Fitted objects as text, Markdown, LaTeX, CSV or a notebook's table. Nothing here draws."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.report import escape, layout
from analysis.report.content import tables
from analysis.report.layout import paragraph
from analysis.report.naming import Names
from analysis.report.spreadsheet import as_csv
from analysis.results import Fit
from doe.errors import InputError, did_you_mean

SCREEN_ROWS = 63
PAGE_ROWS = 40


def render(fits: Sequence[Fit], format: str) -> str:
    """The tables of `fits` in `text`, `markdown`, `latex` or `csv`, with no final line break."""
    if format == "csv":
        return as_csv(fits)
    writers = {"text": _text, "markdown": _markdown, "latex": _latex}
    if format not in writers:
        raise InputError(f"no table format {format!r}.{did_you_mean(format, [*writers, 'csv'])}")
    return "\n\n\n".join(map(writers[format], fits))


def render_html(fit: Fit) -> str:
    """A fragment of HTML with the tables and sentences, for a notebook."""
    from analysis.report.templates import template

    names = Names(fit)
    return template("notebook.html").render(
        fit=fit, setup=setup(names), tables=tables(names, SCREEN_ROWS), remarks=remarks(fit)
    )


def setup(names: Names, heading: str = "") -> list[str]:
    """Sentences on what was run."""
    fit = names.fit
    fixed = [f"Fixed: {names.fixed}."] if fit.fixed else []
    return [f"{heading or fit.name}: {names.design}; {fit.n_runs} runs.", *fixed]


def remarks(fit: Fit) -> list[str]:
    """Failed checks, then the notes."""
    return [*(check.message for check in fit.checks if not check.passed), *fit.notes]


def _text(fit: Fit) -> str:
    names = Names(fit, paper=False)
    blocks = [
        "\n".join(paragraph(warning, "Warning: ") for warning in fit.warnings),
        "\n".join(map(paragraph, setup(names))),
        *map(layout.as_text, tables(names, SCREEN_ROWS).values()),
        "\n".join(paragraph(sentence, "- ") for sentence in fit.summary),
        "\n".join(paragraph(remark, "Note: ") for remark in remarks(fit)),
        paragraph(fit.footer),
    ]
    return "\n\n".join(filter(None, blocks))


def _markdown(fit: Fit) -> str:
    names = Names(fit)
    blocks = [
        f"## {escape.markdown(f'{fit.name}: {fit.response.label}')}",
        *(f"> **Warning:** {escape.markdown(warning)}" for warning in fit.warnings),
        escape.markdown(" ".join(setup(names, "Design"))),
        *map(layout.as_markdown, tables(names, SCREEN_ROWS).values()),
        "\n".join(f"- {escape.markdown(sentence)}" for sentence in fit.summary),
        *(f"Note: {escape.markdown(remark)}" for remark in remarks(fit)),
        escape.markdown(fit.footer),
    ]
    return "\n\n".join(filter(None, blocks))


def _latex(fit: Fit) -> str:
    names = Names(fit)
    found = tables(names, PAGE_ROWS)
    effects = found["effects"]
    notes = (*fit.warnings, *setup(names, "Design"), *effects.notes, fit.footer)
    found["effects"] = replace(effects, notes=notes)
    label = f"{escape.slug(fit.name)}-{escape.slug(fit.response.name)}"
    floats = [layout.as_latex(table, f"{label}-{key}") for key, table in found.items()]
    return "% Needs \\usepackage{booktabs}.\n" + "\n\n".join(floats)
