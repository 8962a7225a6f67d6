"""Where a report's numbers came from: failed runs, tuned values, code, versions and machines."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata

from analysis.factors import Level, level_text
from analysis.report.layout import Table, table
from analysis.report.rounding import significant
from analysis.results import Fit
from doe.privacy import redacted
from doe.study import Study

MOST_LISTED = 50
_LIBRARIES = ("doe-suite", "statsmodels", "scipy", "numpy", "pandas", "matplotlib", "seaborn")


def failures(fits: Sequence[Fit]) -> str:
    study = fits[0].study
    failed = len(study.failed) if study else max(fit.n_failed for fit in fits)
    missing = len(study.missing) if study else max(fit.n_missing for fit in fits)
    text = f"Runs that failed, and are left out: {failed}." if failed else "No run failed."
    return text + (f" Planned, but not yet run: {missing}." if missing else "")


def failed_runs(study: Study | None) -> Table:
    rows = [
        [run.id, _settings(run.levels), redacted(study.stored[run.id].error or "")[:400]]
        for run in (study.failed if study else [])
        if study
    ]
    notes = [f"The first {MOST_LISTED} of {len(rows)}."] * (len(rows) > MOST_LISTED)
    notes.append("A run's whole output is in the study's logs folder, under its id.")
    return table("Why they failed", ["Run", "Levels", "Error"], rows[:MOST_LISTED], 3, notes)


def tuned_values(study: Study | None) -> Table:
    choices = study.choices if study else []
    rows = [
        [
            _settings(choice.levels),
            _settings(choice.values) + " (at the grid's edge)" * choice.at_edge,
            significant(choice.score),
        ]
        for choice in choices
    ]
    return table("Values chosen by tuning", ["Setting", "Chosen", "Score"], rows, 2)


def provenance(study: Study | None) -> dict[str, str]:
    analysed = ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    if study is None:
        return {"Data": "A table of runs, with no records", "Analysed with": analysed}
    records = study.records
    days = sorted({record.started[:10] for record in records})
    code = sorted({item for record in records for item in record.code.items()})
    facts = {
        "Trial": redacted(study.design.trial),
        "Study seed": f"{study.design.seed} ({study.design.seeds} seeds)",
        "Runs started": " to ".join(dict.fromkeys([days[0], days[-1]])) + " (UTC)",
        "Run time": f"{significant(sum(record.seconds for record in records), 3)} s in all",
        "Devices": _counted(f"{record.device}, threads: {record.threads}" for record in records),
        "Git commit": _counted(record.git_commit for record in records),
        "Code (SHA-256)": ", ".join(f"{file} {digest[:8]}" for file, digest in code),
        "Run with": _counted(
            ", ".join(f"{name} {version}" for name, version in record.versions.items())
            for record in records
        ),
        "Analysed with": analysed,
    }
    return {name: value for name, value in facts.items() if value}


def _settings(levels: Mapping[str, Level]) -> str:
    return ", ".join(f"{name} = {level_text(value)}" for name, value in levels.items())


def _counted(values: Iterable[str | None]) -> str:
    """The one value of all runs, or each value with its number of runs."""
    counts = Counter(values)
    if len(counts) == 1:
        return next(iter(counts)) or ""
    return "; ".join(f"{value or 'none'} ({n} runs)" for value, n in counts.most_common())
