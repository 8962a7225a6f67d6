"""Say which factors matter in a study, a folder of studies or a CSV file."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from analysis import api
from analysis.as_json import to_json
from analysis.options import CHOICES, Options
from analysis.report import options as figures
from analysis.results import Fit
from doe.errors import InputError


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _levels(text: str) -> tuple[str, list[str]]:
    name, _, levels = text.partition("=")
    if not _names(levels):
        raise argparse.ArgumentTypeError(f"expected FACTOR=LOW,HIGH, not '{text}'")
    return name.strip(), _names(levels)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m analysis.effects", description=__doc__)
    parser.add_argument("path", metavar="PATH", help="a study, a folder of studies or a CSV file")

    add = parser.add_argument_group("what to analyse").add_argument
    add("--response", metavar="NAME", help="the metric (default: the design's, or each result)")
    add("--factors", metavar="A,B", type=_names, help="default: the design's, or worked out")
    add(
        "--levels",
        metavar="A=LOW,HIGH",
        type=_levels,
        action="append",
        help="a factor's levels in order; rows at other levels are left out; repeatable",
    )
    add("--block", metavar="COLUMN", help="the column that names each run's block")
    add("--goal", choices=CHOICES["goal"], help="whether lower or higher is better")
    add("--relative", action="store_true", help="divide the response by the controls' mean")
    add("--transform", choices=CHOICES["transform"], help="analyse on another scale")

    add = parser.add_argument_group("the model").add_argument
    add("--order", metavar="N", type=int, help="the highest order of interaction (default: all)")
    add("--terms", metavar="A,B,A:B", type=_names, help="the model's terms in full")
    add(
        "--surface",
        action=argparse.BooleanOptionalAction,
        help="fit a second-order surface in the numeric factors of three or more levels",
    )
    add("--confidence", metavar="0.95", type=float, default=0.95, help="of every interval")
    add("--errors", choices=CHOICES["errors"], help="default: unequal if every cell is replicated")
    add("--paired", metavar="COLUMN", help="runs with the same value of it share a seed")
    add("--random", metavar="A,B", type=_names, help="random factors, such as a data split")
    add(
        "--random-order",
        metavar="N",
        type=int,
        default=Options.random_order,
        help="they interact with fixed terms up to this order (default: 2; 0 for intercepts)",
    )

    add = parser.add_argument_group("output").add_argument
    add("--format", choices=["text", "json", "markdown", "latex", "csv"], default="text")
    add("--no-report", action="store_true", help="print the table and write no report folder")
    figures.add_figure_options(parser)
    return parser


def _fit_all(path: str, options: dict[str, Any]) -> dict[Path, list[Fit]]:
    """In a folder, a study that cannot be analysed is named and does not hold up the others."""
    Options(**options)  # a bad option is one message, not one for each study
    fits, problems = {}, []
    for source in api.sources(path):
        try:
            fits[source] = api.analyse(source, **options)
        except InputError as error:
            problems.append(str(error))
    if not fits:
        raise InputError("\n".join(problems))
    for problem in problems:
        print(f"Skipped {problem}", file=sys.stderr)
    return fits


def _run(args: argparse.Namespace) -> None:
    options = {field.name: getattr(args, field.name) for field in fields(Options)}
    drawing = figures.figure_options(args)
    by_source = _fit_all(args.path, options | {"levels": dict(args.levels or ())})
    fits = [fit for group in by_source.values() for fit in group]
    figures.check(drawing, fits)
    if args.format == "json":
        print(to_json(fits))
        return

    # Imported here so that JSON pays for no layout code, and the table precedes matplotlib.
    from analysis.report.tables import render

    print(render(fits, args.format), flush=True)
    if args.format != "text" or args.no_report:
        return
    from analysis.report.files import write_report

    for source, group in by_source.items():
        study = group[0].study
        folder = study.path / "report" if study else Path(f"{source.stem}-report")
        try:
            page, *_ = write_report(group, folder, drawing)
        except OSError as error:
            raise InputError(
                f"{folder}: cannot write the report: {error.strerror}. --no-report skips it."
            ) from None
        print(f"Report, figures and tables: {page}", file=sys.stderr)


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        _run(args)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


if __name__ == "__main__":
    sys.exit(main())
