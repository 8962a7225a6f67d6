"""The runs of a study, whose design file says what each column is."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import pandas as pd

from analysis.experiment import Runs, control_cells
from analysis.factors import Factor, Level
from analysis.options import Options, resolve
from analysis.reading import read_table
from analysis.results import Response
from analysis.words import listed, settings_text
from doe.design import model
from doe.errors import InputError
from doe.study import Study


def study_runs(study: Study, options: Options, csv: Path | None = None) -> Runs:
    """From the records, or from `csv`, the study's runs.csv, which its owner may have edited."""
    design = study.design
    if csv is None and not study.stored and (study.path / "runs.csv").is_file():
        csv = study.path / "runs.csv"
    table, notes = (study.table(), []) if csv is None else _stored_table(csv, design)
    is_main = table["role"].isin(["factorial", "centre"])
    rows = table[is_main]
    planned = sum(run.role in ("factorial", "centre") for run in study.plan.runs)
    missing = sum(run.role in ("factorial", "centre") for run in study.missing)
    if rows.empty:
        raise InputError(f"None of the {planned} runs has finished yet. doe.run does the rest.")

    random = [resolve(name, table, "column") for name in options.random or ()]
    block = resolve(options.block, table, "column") if options.block else "block"
    paired = "replicate" if design.seeds == "paired" and not random else None
    paired = resolve(options.paired, table, "column") if options.paired else paired
    others = [name for name in design.factors if name not in (*random, block, paired)]
    names = [resolve(name, others, "factor") for name in options.factors or ()] or others
    metrics = [c for c in table if c not in (*model.RESERVED_COLUMNS, *design.factors)]
    wanted = [resolve(options.response, metrics, "metric")] if options.response else None
    responses, controls = wanted or list(design.responses), _controls(study, table)
    warnings = _code_warnings(study)
    if not wanted and design.ratios and any(cell.empty for cell in controls):
        responses = list(dict.fromkeys(design.ratios.get(name, name) for name in responses))
        ratios = listed(list(design.ratios))
        warnings += (f"There is no {ratios} until every control cell has a finished run.",)
    return Runs(
        name=study.name,
        table=rows,
        finished=(rows["status"] == "ok").to_numpy(),
        factors=tuple(_factor(design, name, rows[name]) for name in dict.fromkeys(names)),
        responses=tuple(_response(design, name) for name in responses),
        labels={name: name for name in ("id", "replicate", "run_order") if name in table},
        left_out=tuple(name for name in others if name not in names),
        block=block if block in table and block not in (*random, paired) else None,
        paired=paired,
        centre=(rows["role"] == "centre").to_numpy() & (not design.surface),
        controls=controls,
        ratios=design.ratios,
        fixed=design.fixed,
        n_missing=missing if csv is None else max(planned - len(rows), 0),
        warnings=warnings,
        notes=(*notes, *_tuning_notes(study)),
        study=study,
    )


def _stored_table(path: Path, design: model.Design) -> tuple[pd.DataFrame, list[str]]:
    table, notes = read_table(path)
    needed = [*design.factors, *design.required_metrics("factorial")]
    table = table.rename(columns=lambda name: name if name in needed else name.removeprefix("'"))
    if absent := [name for name in needed if name not in table]:
        raise InputError(f"{path.name} lacks {listed(absent)}, which the design beside it names.")
    defaults = {"role": "factorial", "status": "ok"}
    table = table.assign(**{k: v for k, v in defaults.items() if k not in table})
    main = table["role"].isin(["factorial", "centre"])
    for name, factor in design.factors.items():
        cells = [
            _level(factor, c, line) if m else c
            for (line, c), m in zip(table[name].items(), main, strict=True)
        ]
        table[name] = pd.Series(cells, table.index, object)
    return table, notes


def _level(factor: model.Factor, cell: Level | None, line: object) -> Level:
    """The design's level that a cell spells. A number may also be a centre or a star point."""
    if factor.numeric and isinstance(cell, int | float):
        return cell
    text = str(cell).removeprefix("'").casefold()
    for level, label in zip(factor.levels, factor.labels, strict=True):
        if cell == level or text in (label.casefold(), str(level).casefold()):
            return level
    raise InputError(f"line {line}: '{cell}' is no level of {factor.name} in the design beside it.")


def _factor(design: model.Design, name: str, values: pd.Series) -> Factor:
    declared, shown = design.factors[name], design.display.get(name, model.Display(name))
    factor = Factor(name, declared.levels, shown.label, shown.unit, declared.log, declared.integer)
    if not (design.surface and declared.numeric):
        return factor
    low, high = map(float, factor.ends)
    levels = sorted({*declared.levels, *values.tolist()}, key=float, reverse=low > high)
    return replace(factor, levels=tuple(levels), span=(low, high))


def _response(design: model.Design, name: str) -> Response:
    metric = design.ratios.get(name, name)
    shown = design.display.get(name) or design.display.get(metric) or model.Display(name)
    return Response(name, shown.label, shown.unit, shown.lower_is_better)


def _controls(study: Study, table: pd.DataFrame) -> tuple[pd.DataFrame, ...]:
    """Each planned control cell's finished runs, and an empty frame for a cell with none."""
    if study.design.controls is None:
        return ()
    finished = table[(table["role"] == "control") & (table["status"] == "ok")]
    cells = control_cells(finished, list(study.design.controls.factors))
    planned = len({run.series for run in study.plan.runs if run.role == "control"})
    return cells + (finished.iloc[:0],) * (planned - len(cells))


def _code_warnings(study: Study) -> tuple[str, ...]:
    if not study.mixed_code:
        return ()
    return (f"The runs were made with different versions of {listed(study.mixed_code)}.",)


def _tuning_notes(study: Study) -> list[str]:
    tuning = study.design.tuning
    if tuning is None or not study.choices:
        return []
    chosen = "; ".join(
        f"{settings_text(c.values)} for {settings_text(c.levels)}" for c in study.choices[:16]
    )
    more = "; and more in runs.csv" if len(study.choices) > 16 else ""
    notes = [f"Tuned on {tuning.metric}, in runs that are not in the fit: {chosen}{more}."]
    if edge := [f"({settings_text(choice.levels)})" for choice in study.choices if choice.at_edge]:
        notes.append(f"The tuned value is at the edge of its grid for {listed(edge)}.")
    return notes
