"""The arguments by which `doe.run` and `doe.plan` name a study."""

import argparse
from pathlib import Path

from doe.design.model import Design
from doe.design.source import locate, read_design, study_folder
from doe.errors import InputError


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("design", nargs="?", help="a design file, a shipped design's name, or a study's folder")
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
    if not arguments.design and arguments.set and "=" not in arguments.set[-1]:
        arguments.design = arguments.set.pop()  # --set takes every word that follows it
    if not arguments.design:
        raise InputError("Name a design file, such as designs/dib_2k3.yaml. See --help.")
    file = locate(arguments.design)
    return read_design(file, arguments.set), arguments.out or study_folder(file, arguments.set)
