"""From a design to its list of runs, in the order in which they start.

The order is a shuffle, by id, within each block of each replicate. With tuning, a cell's
parameters follow from its tuning runs' records, so the plan is a function of those too.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from doe import identity
from doe.design.model import Design, Factor, Parameters, Tuning
from doe.errors import InputError
from doe.matrix.points import Levels, Point, check_size, design_points, grid, grid_size
from doe.record import Record


@dataclass(frozen=True)
class Run:
    id: str
    series: str
    repeat: int
    seed: int
    role: str
    levels: Levels  # of the factors, and of what was tuned
    parameters: Parameters
    replicate: int
    block: int
    waiting: bool = False  # for its cell's tuning; it cannot be run, and its id is a stand-in


@dataclass(frozen=True)
class Choice:
    """What tuning chose for a cell."""

    levels: Levels
    values: Levels
    score: float
    at_edge: bool  # of a numeric grid, so a better value may lie beyond it


@dataclass(frozen=True)
class Plan:
    runs: list[Run]
    extra: list[Run] = field(default_factory=list)  # recorded repeats past today's `replicates`
    choices: list[Choice] = field(default_factory=list)


@dataclass(frozen=True)
class _Cell:
    point: Point
    parameters: Parameters
    series: str
    replicates: int
    waiting: bool = False


def make_plan(design: Design, records: Mapping[str, Record]) -> Plan:
    points = design_points(design)
    check_size(_size(design, points), design.origins["/factors"])
    cells = [
        _cell(design, point, _parameters(design.fixed, design.factors, point.levels))
        for point in points
    ]
    tuning_runs: list[Run] = []
    choices: list[Choice] = []
    if design.tuning:
        cells, tuning_runs, choices = _tune(design, design.tuning, cells, records)
    runs, extra = _replicate(design, cells + _control_cells(design, cells), records)
    return Plan(tuning_runs + runs, extra, choices)


def describe(design: Design, levels: Levels) -> str:
    """`router=dib ewc=on`."""
    factors = all_factors(design)
    return " ".join(f"{name}={factors[name].label(level)}" for name, level in levels.items())


def all_factors(design: Design) -> dict[str, Factor]:
    """The design's factors, then any that only the tuning grid or the controls have."""
    others = {
        **(design.tuning.grid if design.tuning else {}),
        **(design.controls.factors if design.controls else {}),
    }
    return {**design.factors, **{k: v for k, v in others.items() if k not in design.factors}}


def _size(design: Design, points: list[Point]) -> int:
    size = len(points) * design.replicates
    if tuning := design.tuning:
        size += len(points) * grid_size(tuning.grid) * tuning.replicates
    if controls := design.controls:
        size += grid_size(controls.factors) * (controls.replicates or design.replicates)
    return size


def _parameters(base: Parameters, factors: Mapping[str, Factor], levels: Levels) -> Parameters:
    parameters = dict(base)
    for name, level in levels.items():
        parameters |= factors[name].parameters(level)
    return parameters


def _series(design: Design, parameters: Parameters, role: str) -> str:
    stream = "tuning" if role == "tuning" else "main"
    return identity.series_id(design.trial, parameters, design.seed, design.seeds, stream)


def _cell(
    design: Design,
    point: Point,
    parameters: Parameters,
    replicates: int | None = None,
    waiting: bool = False,
) -> _Cell:
    series = _series(design, parameters, point.role)
    if waiting:
        series = identity.digest("waiting", series)
    return _Cell(point, parameters, series, replicates or design.replicates, waiting)


def _control_cells(design: Design, factorial: list[_Cell]) -> list[_Cell]:
    if not (controls := design.controls):
        return []
    base, taken = design.fixed | controls.fixed, {cell.series for cell in factorial}
    cells = []
    for levels in grid(controls.factors):
        parameters = _parameters(base, controls.factors, levels)
        cells.append(_cell(design, Point(levels, "control"), parameters, controls.replicates))
        if cells[-1].series in taken:
            raise InputError(
                f"{design.origins['/controls']}: a control has the very parameters of a cell of "
                "the factorial. Set what makes it a control under the controls' 'fixed'."
            )
    return cells


def _replicate(
    design: Design, cells: list[_Cell], records: Mapping[str, Record]
) -> tuple[list[Run], list[Run]]:
    """The planned runs of these cells, and the further ones that have a record."""
    copies = Counter(cell.series for cell in cells)  # several, for centre points
    if design.seeds == "paired" and len(copies) < len(cells):
        raise InputError(
            f"{design.origins['/seeds']}: a setting occurs twice in a replicate, as centre points "
            "may, and with paired seeds the two runs would be identical."
        )
    last_recorded: Counter[str] = Counter()
    for record in records.values():
        last_recorded[record.series] = max(last_recorded[record.series], record.repeat)
    shared = _series(design, {}, cells[0].point.role) if design.seeds == "paired" else None
    seen: Counter[str] = Counter()
    planned, extra = [], []
    for cell in cells:
        seen[cell.series] += 1
        step, point = copies[cell.series], cell.point
        last = max(cell.replicates * step, last_recorded[cell.series])
        for replicate, repeat in enumerate(range(seen[cell.series], last + 1, step), start=1):
            blocked = design.blocked and point.role != "tuning"
            run = Run(
                id=identity.run_id(cell.series, repeat),
                series=cell.series,
                repeat=repeat,
                seed=identity.run_seed(shared or cell.series, repeat),
                role=point.role,
                levels=point.levels,
                parameters=cell.parameters,
                replicate=replicate,
                block=(replicate - 1) * design.layout.blocks + point.block if blocked else 1,
                waiting=cell.waiting,
            )
            if replicate <= cell.replicates:
                planned.append(run)
            elif run.id in records and records[run.id].ok:
                extra.append(run)
    return sorted(planned, key=_position), sorted(extra, key=_position)


def _position(run: Run) -> tuple[int, int, str]:
    return run.replicate, run.block, run.id


def _tune(
    design: Design, tuning: Tuning, cells: list[_Cell], records: Mapping[str, Record]
) -> tuple[list[_Cell], list[Run], list[Choice]]:
    """The cells with their chosen values, the tuning runs, and the choices made so far."""
    values = grid(tuning.grid)
    tuned = {cell.series: cell for cell in cells if _is_tuned(tuning, cell)}
    if not tuned:
        raise InputError(f"{design.origins['/tuning']}: no cell matches 'where'.")
    candidates = {
        series: [
            _cell(
                design,
                Point(cell.point.levels | value, "tuning"),
                _parameters(cell.parameters | tuning.fixed, tuning.grid, value),
                tuning.replicates,
            )
            for value in values
        ]
        for series, cell in tuned.items()
    }
    runs, _ = _replicate(design, [cell for group in candidates.values() for cell in group], {})
    choices = {
        series: _choose(tuning, tuned[series].point.levels, values, group, records)
        for series, group in candidates.items()
    }

    def settle(cell: _Cell) -> _Cell:
        if cell.series not in tuned:
            return cell
        if (choice := choices[cell.series]) is None:
            # The first candidate stands in, so that the trial's signature can be checked.
            stand_in = _parameters(cell.parameters, tuning.grid, values[0])
            return _cell(design, cell.point, stand_in, waiting=True)
        point = Point(cell.point.levels | choice.values, cell.point.role, cell.point.block)
        return _cell(design, point, _parameters(cell.parameters, tuning.grid, choice.values))

    return [settle(cell) for cell in cells], runs, [choice for choice in choices.values() if choice]


def _is_tuned(tuning: Tuning, cell: _Cell) -> bool:
    settings = cell.parameters | cell.point.levels
    return all(name in settings and settings[name] in ok for name, ok in tuning.where.items())


def _choose(
    tuning: Tuning,
    levels: Levels,
    values: list[Levels],
    candidates: list[_Cell],
    records: Mapping[str, Record],
) -> Choice | None:
    """The best candidate, once all have been tried. One with a failed run is not eligible."""
    scores = {}
    for index, cell in enumerate(candidates):
        ids = [identity.run_id(cell.series, n) for n in range(1, tuning.replicates + 1)]
        if not all(id in records for id in ids):
            return None
        found = [records[id].metrics.get(tuning.metric) for id in ids if records[id].ok]
        if len(numbers := [score for score in found if score is not None]) == len(ids):
            scores[index] = fmean(numbers)
    if not scores:
        return None
    best = (min if tuning.minimise else max)(scores, key=scores.__getitem__)
    at_edge = any(
        factor.numeric and values[best][name] in (min(factor.levels), max(factor.levels))
        for name, factor in tuning.grid.items()
    )
    return Choice(levels, values[best], scores[best], at_edge)
