"""The Python interface: a table or a path in, fitted objects out.

Keyword arguments are the fields of `analysis.options.Options`. Bad input raises `InputError`.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from analysis.fitting import fit_response
from analysis.from_study import study_runs
from analysis.from_table import table_runs
from analysis.options import Options
from analysis.reading import read_table
from analysis.results import Fit
from analysis.words import listed
from doe.errors import InputError
from doe.study import find_studies, is_study, open_study

__all__ = ["Fit", "InputError", "analyse", "fit", "sources"]


def fit(
    table: pd.DataFrame, response: str | None = None, name: str = "table", **options: Any
) -> Fit:
    """Fit one response of a table that has a row per run."""
    chosen = Options(response=response, **options)
    runs = table_runs(table, name, chosen, [])
    if len(runs.responses) > 1:
        names = listed([response.name for response in runs.responses])
        raise InputError(f"Name the response: the table has {names}.")
    return fit_response(runs, runs.responses[0], chosen)


def analyse(path: str | Path, **options: Any) -> list[Fit]:
    """Fit each response of a study, of a CSV file, or of every study in a folder."""
    chosen = Options(**options)
    return [fit for source in sources(path) for fit in _analyse_one(source, chosen)]


def sources(path: str | Path) -> list[Path]:
    """The CSV file or the studies that a path stands for."""
    path = Path(path)
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: there is no such file or folder.")
    if studies := find_studies(path):
        return studies
    tables = sorted(str(file) for file in path.glob("*.csv"))
    advice = f"To analyse a table, name it: {listed(tables, 3)}." if tables else ""
    raise InputError(
        f"{path}: there is no study in this folder. "
        + (advice or "Run one first: python -m doe.run DESIGN.yaml")
    )


def _analyse_one(path: Path, options: Options) -> list[Fit]:
    if path.suffix in (".yaml", ".yml") and path.is_file():
        raise InputError(f"{path}: this is a design. Run it, then give the folder of its results.")
    stored = path.name == "runs.csv" and is_study(path.parent)
    study = open_study(path.parent if stored else path) if stored or path.is_dir() else None
    try:
        if study:
            runs = study_runs(study, options, path if stored else None)
        else:
            table, notes = read_table(path)
            runs = table_runs(table, path.stem, options, notes)
        return [fit_response(runs, response, options) for response in runs.responses]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
