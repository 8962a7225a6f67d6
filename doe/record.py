"""One run's record, `runs/<id>.json`. A later release may add fields, and must still read these."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from doe.errors import InputError

FORMAT = 1


@dataclass(frozen=True)
class Record:
    id: str
    series: str
    repeat: int
    trial: str
    seed: int
    status: str  # "ok" or "failed"
    started: str  # ISO 8601, UTC
    planned_replicates: int  # what the design asked for when this run started
    role: str  # this and the next two are labels; the table takes them from today's design
    levels: dict[str, Any]
    replicate: int
    parameters: dict[str, Any]  # with the trial's defaults
    error: str | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)  # None: NaN or infinite
    lists: dict[str, list[Any]] = field(default_factory=dict)
    text: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    device: str = "cpu"
    threads: int = 1
    versions: dict[str, str] = field(default_factory=dict)
    git_commit: str | None = None
    code: dict[str, str] = field(default_factory=dict)  # file: SHA-256

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    def to_json(self) -> str:
        """A line per field: easy to read, without a line for each point of a curve."""
        items = {"format": FORMAT, **vars(self)}.items()
        lines = (f' "{key}": {json.dumps(value, allow_nan=False)}' for key, value in items)
        return "{\n" + ",\n".join(lines) + "\n}\n"


_FIELDS = frozenset(item.name for item in fields(Record))


def read_record(path: Path) -> Record | None:
    """None for a file that is missing or damaged: either way, the run is still to be done."""
    try:
        data = json.loads(path.read_bytes())
        if data["format"] > FORMAT:
            raise InputError(f"{path}: a later release wrote this record. Upgrade to read it.")
        record = Record(**{key: data[key] for key in data.keys() & _FIELDS})
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    return record if record.id == path.stem else None
