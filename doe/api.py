"""Running a study from Python."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from doe.design import document
from doe.design.parse import KEYS, parse_design
from doe.design.source import locate, read_design, study_folder
from doe.errors import InputError, did_you_mean
from doe.execute import execute
from doe.options import Options
from doe.progress import Progress
from doe.trials.notebook import function_spec, trial_name

OPTIONS = tuple(field.name for field in dataclasses.fields(Options))


def run_study(
    source: str | Path | Mapping[str, Any] | Callable[..., Any] | None = None,
    /,
    *,
    out: str | Path | None = None,
    quiet: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Run what a study lacks, and return its table: a row per run, failed ones included.

    `source` is a design file, a mapping with a design file's keys, or the trial function itself.
    Further keywords are the keys of a design file (`factors`, `fixed`, `replicates`, `response`,
    ...) or options of `doe.run` (`jobs`, `threads`, `device`, `stale="keep"` or `"redo"`, ...).

        run_study(train, factors={"lr": [1e-3, 1e-2]}, replicates=3, response="loss")

    Raises `doe.errors.InputError` for bad input.
    """
    for key in settings.keys() - {*KEYS, *OPTIONS}:
        raise InputError(f"run_study: unknown key '{key}'.{did_you_mean(key, KEYS + OPTIONS)}")
    options = Options(**{key: settings.pop(key) for key in OPTIONS if key in settings})
    spec = None
    if isinstance(source, str | Path):
        file = locate(source)
        settings |= settings.pop("fixed", {})  # on top of the file's, as with --set
        overrides = [f"{key}={document.dump(value)}" for key, value in settings.items()]
        design = read_design(file, overrides)
        folder = study_folder(file, overrides)
    else:
        data = ({"trial": source} if callable(source) else dict(source or {})) | settings
        if callable(function := data.get("trial")):
            data["trial"], spec = trial_name(function), function_spec(function, Path.cwd())
        root = document.load(document.dump(data), "run_study")
        design = parse_design(document.Entry(root.value, {(): "run_study"}), Path.cwd())
        if design.command and out is None:
            raise InputError("run_study: a command needs 'out', the folder for its study.")
        folder = Path("results", design.trial.rpartition(":")[2].rpartition(".")[2].strip("<>"))

    progress = Progress(quiet)
    result = execute(design, Path(out or folder), options, progress, spec)
    if result.stop and result.stop.bad_input:
        raise InputError(result.stop.reason)
    if result.stop:
        progress.say(result.stop.reason)
    return result.study.table()
