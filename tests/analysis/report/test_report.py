"""The report folder, its options, and its files in LaTeX and in a browser."""

import argparse
import os
import re
import shutil
import subprocess

import pytest

from analysis.report.files import write_report
from analysis.report.options import FigureOptions, add_figure_options, check, figure_options
from analysis.report.tables import render
from doe.errors import InputError

ARTICLE = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}
\begin{document}
\input{methods}\input{tables}\input{figures}\clearpage\input{more}
\end{document}
"""
# Run after the page's own script: turns the surface, and says what it found in the title.
PROBE = """<script>addEventListener("load", () => {
  const canvas = document.querySelector("canvas"), before = canvas.toDataURL();
  canvas.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowLeft"}));
  document.title = [
    canvas.toDataURL() !== before,
    [...document.images].every((image) => image.naturalWidth > 0),
    document.documentElement.scrollWidth <= innerWidth,
  ];
});</script>"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def parsed(*argv):
    parser = argparse.ArgumentParser()
    add_figure_options(parser)
    return figure_options(parser.parse_args(argv))


@pytest.fixture(scope="module")
def odd_report(fitted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    write_report([fitted("odd")], folder, FigureOptions(pair=("=1+1 <ñ>", "_a_b & c%")))
    return folder


def test_a_study_gets_every_figure_in_three_formats_and_a_full_page(study_fit, tmp_path):
    first, *rest = write_report([study_fit], tmp_path)
    assert first == tmp_path / "report.html" and all(path.stat().st_size for path in rest)
    stems = ["effects_error", "surface_error_size_gate", "error_after_task", "path_entropy"]
    wanted = {f"{stem}.{suffix}" for stem in stems for suffix in ("pdf", "svg", "png")}
    assert wanted | {"tables.tex", "tables.md", "tables.csv"} <= {path.name for path in rest}

    page = first.read_text(encoding="utf-8")
    assert re.findall("<h2>(.*)</h2>", page) == [
        "What matters for Test error (%)",
        *("Tables", "Figures", "Turn the surface", "Checks", "Methods"),
        *("Failed runs", "Provenance"),
    ]
    assert study_fit.study.failed[0].id in page and "the loss is &lt;b&gt;NaN" in page
    assert "sk-123" not in page and str(study_fit.study.path.parent) not in page


def test_a_new_report_replaces_the_old_one_and_spares_other_files(fitted, tmp_path):
    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    (tmp_path / "effects_mine.pdf").write_text("mine")
    write_report([fitted("one")], tmp_path)
    first = contents()
    write_report([fitted("three_level")], tmp_path)
    assert "differences_loss.pdf" in contents()
    write_report([fitted("one")], tmp_path)
    assert contents() == first and first["effects_mine.pdf"] == b"mine"


def test_responses_whose_file_names_would_clash_keep_their_own_figures(fitted, tmp_path):
    names = {path.name for path in write_report([fitted("one")] * 2, tmp_path)}
    assert {"effects_loss.pdf", "effects_loss-2.pdf"} <= names


def test_the_page_links_to_nothing_and_names_stay_text(odd_report):
    page = (odd_report / "report.html").read_text(encoding="utf-8")
    assert {url[:5] for url in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:"}
    assert "<b>é</b>" not in page and "&lt;b&gt;é&lt;/b&gt;" in page


@needs("pdflatex")
@needs("pdftotext")
def test_tables_and_figures_fit_a_two_column_article(odd_report, fitted):
    designs = ("long", "eight", "composite", "many_level", "fraction")
    more = "\n\\clearpage\n".join(render([fitted(name)], "latex") for name in designs)
    (odd_report / "more.tex").write_text(more, encoding="utf-8")
    (odd_report / "paper.tex").write_text(ARTICLE)
    run = {"cwd": odd_report, "capture_output": True, "encoding": "utf-8", "errors": "replace"}
    log = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], input="", **run)
    assert log.returncode == 0, log.stdout[-2000:]
    assert re.findall("Overfull.*|Float too large.*", log.stdout) == []
    text = subprocess.run(["pdftotext", "paper.pdf", "-"], **run).stdout
    assert "& c% ($x$ → <b>" in text and "@a → [b]*" in text


@needs("chromium")
@pytest.mark.parametrize("width", [1280, 500])
def test_the_page_works_in_a_browser_with_a_silent_console(odd_report, tmp_path, width):
    page = tmp_path / "probed.html"
    page.write_bytes((odd_report / "report.html").read_bytes() + PROBE.encode())
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync enable-logging=stderr dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--window-size={width},900"]
    command += [f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert "<title>true,true,true</title>" in result.stdout
    assert "CONSOLE" not in result.stderr


def test_levels_typed_on_the_command_line_find_the_factors_own(fitted):
    options = parsed("--pair", "c, d", "--hold", "a=Yes", "--hold", "b=4.0", "--width", "double")
    assert options.of(fitted("unreplicated")) == FigureOptions(
        ("c", "d"), {"a": True, "b": 4}, "double"
    )
    assert options.of(fitted("two")) == FigureOptions(width="double")


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--pair", "lr"], "two different factors"),
        (["--pair", "lr,widht"], "Did you mean 'width'"),
        (["--pair", "lr,a"], "no study has both"),
        (["--hold", "lr"], "FACTOR=LEVEL"),
        (["--hold", "lr=0.5"], "Its levels: 0.001, 0.01"),
        (["--hold", "a=on", "--hold", "a=off"], "two levels"),
    ],
)
def test_bad_options_are_refused_before_anything_is_drawn(fitted, argv, message):
    with pytest.raises(InputError, match=message):
        check(parsed(*argv), [fitted("two"), fitted("one")])
