"""How long runs will take, judged by those that have finished."""

from collections import Counter
from collections.abc import Iterable

from doe.record import Record


class Durations:
    """Mean seconds per series, and over all series for one that has not finished a run yet."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._totals: dict[str | None, float] = {}
        self._counts: Counter[str | None] = Counter()
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        for key in (record.series, None) if record.ok else ():
            self._totals[key] = self._totals.get(key, 0.0) + record.seconds
            self._counts[key] += 1

    def expected(self, series: str) -> float | None:
        key = series if series in self._counts else None
        return self._totals[key] / self._counts[key] if self._counts else None


def clock(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.1f} days"
