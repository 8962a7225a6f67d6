"""Reading a study's folder. It needs neither the trial's code nor the machine that ran it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from doe.design.model import RESERVED_COLUMNS, Design
from doe.design.source import read_design
from doe.errors import InputError
from doe.planning import Choice, Plan, Run, all_factors, make_plan
from doe.record import Record, read_record

if TYPE_CHECKING:
    import pandas as pd

SEARCH_DEPTH = 4


@dataclass(frozen=True)
class Study:
    path: Path
    design: Design
    plan: Plan
    stored: Mapping[str, Record]  # by id, those made under other settings included

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @cached_property
    def runs(self) -> list[Run]:
        """Today's runs that have a record, in the order in which they started."""
        recorded = [run for run in self.plan.runs + self.plan.extra if run.id in self.stored]
        return sorted(recorded, key=lambda run: self.stored[run.id].started)

    @property
    def records(self) -> list[Record]:
        return [self.stored[run.id] for run in self.runs]

    @property
    def missing(self) -> list[Run]:
        return [run for run in self.plan.runs if run.id not in self.stored]

    @property
    def failed(self) -> list[Run]:
        return [run for run in self.runs if not self.stored[run.id].ok]

    def status(self, run: Run) -> str:
        record = self.stored.get(run.id)
        return "left" if record is None else "done" if record.ok else "failed"

    @property
    def choices(self) -> list[Choice]:
        return self.plan.choices

    @cached_property
    def metrics(self) -> list[str]:
        """The table's metric columns, responses first."""
        found = {name: None for record in self.records if record.ok for name in record.metrics}
        return list(dict.fromkeys([*self.design.responses, *map(self._column, found)]))

    @property
    def first_planned_replicates(self) -> int:
        records = (self.stored[run.id] for run in self.runs if run.role != "tuning")
        return next((record.planned_replicates for record in records), self.design.replicates)

    @property
    def replicates_added(self) -> bool:
        """Whether the study grew past the number of replicates that it started with."""
        made = (run.replicate for run in self.runs if run.role in ("factorial", "centre"))
        return max(made, default=0) > self.first_planned_replicates

    @property
    def mixed_code(self) -> list[str]:
        """The files that were not the same for all finished runs."""
        versions = defaultdict(set)
        for record in self.records:
            for file, digest in record.code.items() if record.ok else ():
                versions[file].add(digest)
        return sorted(file for file, digests in versions.items() if len(digests) > 1)

    def control_cells(self, metric: str) -> list[list[float]]:
        """A metric's values in each control cell that has any."""
        cells = defaultdict(list)
        for run, record in zip(self.runs, self.records, strict=True):
            value = record.metrics.get(metric)
            if run.role == "control" and record.ok and value is not None:
                cells[run.series].append(value)
        return [cells[series] for series in sorted(cells)]

    def columns(self) -> dict[str, list[Any]]:
        """The tidy table as plain lists. None marks what does not apply."""
        runs, records, design = self.runs, self.records, self.design
        levels = {name: [run.levels.get(name) for run in runs] for name in all_factors(design)}
        metrics = [
            {self._column(name): value for name, value in record.metrics.items() if record.ok}
            for record in records
        ]
        columns: dict[str, list[Any]] = {
            "id": [run.id for run in runs],
            "role": [run.role for run in runs],
            **{name: levels.pop(name) for name in design.factors},
            "replicate": [run.replicate for run in runs],
            "block": [run.block for run in runs],
            "run_order": list(range(1, len(runs) + 1)),
            "seed": [record.seed for record in records],
            "status": [record.status for record in records],
            **levels,
            **{name: [row.get(name) for row in metrics] for name in self.metrics},
        }
        for ratio, metric in design.ratios.items():
            cells = self.control_cells(metric)
            mean = fmean(map(fmean, cells)) if cells else 0
            values = (row.get(metric) for row in metrics)
            columns[ratio] = [v / mean if mean and v is not None else None for v in values]
        return columns

    def table(self) -> "pd.DataFrame":
        """A row per recorded run, failed ones included."""
        import pandas as pd

        factors = all_factors(self.design)

        def dtype(name: str, values: list[Any]) -> type | None:
            if name in factors and None in values:
                return object  # or a control's empty cell would turn 128 into 128.0
            return float if name in self.metrics else None

        columns = self.columns().items()
        return pd.DataFrame({name: pd.Series(v, dtype=dtype(name, v)) for name, v in columns})

    @cached_property
    def _taken_names(self) -> set[str]:
        return {*RESERVED_COLUMNS, *all_factors(self.design)}

    def _column(self, metric: str) -> str:
        return f"metric_{metric}" if metric in self._taken_names else metric


def is_study(path: str | Path) -> bool:
    path = Path(path)
    has_runs = (path / "runs").is_dir() or (path / "runs.csv").is_file()
    return has_runs and (path / "design.yaml").is_file()


def find_studies(path: str | Path) -> list[Path]:
    """The study at `path`, or those at the shallowest level below it that has any."""
    level = [Path(path)]
    for _ in range(SEARCH_DEPTH + 1):
        if studies := [folder for folder in level if is_study(folder)]:
            return studies
        level = sorted(child for folder in level for child in folder.glob("[!.]*/"))
    return []


def read_records(path: Path) -> dict[str, Record]:
    records = map(read_record, sorted((path / "runs").glob("*.json")))
    return {record.id: record for record in records if record}


def study_of(design: Design, path: Path) -> Study:
    """What the folder holds of a design, which need not be the one stored there."""
    records = read_records(path)
    return Study(path, design, make_plan(design, records), records)


def open_study(path: str | Path) -> Study:
    path = Path(path)
    if not is_study(path):
        raise InputError(f"{path}: this is not a study, which has a design.yaml and a runs folder.")
    return study_of(read_design(path / "design.yaml"), path)
