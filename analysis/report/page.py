"""report.html: one file that needs no network and no other file."""

import base64
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from analysis.report import provenance
from analysis.report.content import tables
from analysis.report.figures.catalogue import surface_pairs
from analysis.report.figures.scene import scene
from analysis.report.figures.style import Unsuited
from analysis.report.methods import methods
from analysis.report.naming import Names
from analysis.report.options import FigureOptions
from analysis.report.tables import SCREEN_ROWS, setup
from analysis.report.templates import template
from analysis.results import Fit


@dataclass(frozen=True)
class Picture:
    """A figure that has been saved."""

    stem: str
    caption: str
    wide: bool
    svg: bytes

    @property
    def base64(self) -> str:
        return base64.b64encode(self.svg).decode()


def page(fits: Sequence[Fit], pictures: Sequence[Sequence[Picture]], options: FigureOptions) -> str:
    """The report of one study; `pictures` has the figures of each fit."""
    study = fits[0].study
    return template("report.html").render(
        name=fits[0].name,
        sections=[_section(*each, options) for each in zip(fits, pictures, strict=True)],
        failures=provenance.failures(fits),
        failed=provenance.failed_runs(study),
        tuned=provenance.tuned_values(study),
        provenance=provenance.provenance(study),
    )


def _section(fit: Fit, pictures: Sequence[Picture], options: FigureOptions) -> dict[str, Any]:
    names, chosen = Names(fit), options.of(fit)
    scenes = []
    for pair in surface_pairs(fit, chosen):
        with contextlib.suppress(Unsuited):
            scenes.append(scene(fit, pair, chosen.hold))
    return {
        "fit": fit,
        "response": names.response,
        "setup": setup(names, "Design"),
        "tables": tables(names, SCREEN_ROWS),
        "pictures": pictures,
        "scenes": scenes,
        "methods": methods(fit),
    }
