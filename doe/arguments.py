"""The arguments by which `doe.run` and `doe.plan` name a study."""

import argparse
from pathlib import Path

from doe.design.model import Design
from doe.design.source import locate, read_design, study_folder


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("design", help="a design file, a shipped design's name, or a study's folder")
    add("--out", type=Path, metavar="DIR", help="the study's folder (default: results/NAME)")
    add(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="override a top-level key (replicates=5) or a parameter (epochs=1)",
    )


def named_study(arguments: argparse.Namespace) -> tuple[Design, Path]:
    file = locate(arguments.design)
    return read_design(file, arguments.set), arguments.out or study_folder(file, arguments.set)
