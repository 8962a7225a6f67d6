"""One sitting at a study: check it, then do its tuning runs and its main runs."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path

from doe import stale
from doe.design.model import Design
from doe.dispatch import Dispatcher, Pool, Stop
from doe.errors import InputError
from doe.identity import digest
from doe.matrix.points import grid_size
from doe.options import Options
from doe.planning import Run, describe
from doe.progress import Progress
from doe.store import Store
from doe.study import Study, is_study, study_of
from doe.trials.messages import Findings, Inquiry, Refusal, TrialSpec
from doe.workers.local import LocalPool


@dataclass(frozen=True)
class Result:
    study: Study
    attempted: int  # the runs that were still to do
    failed: list[Run]  # in this shard
    stop: Stop | None


def execute(
    design: Design, path: Path, options: Options, progress: Progress, spec: TrialSpec | None = None
) -> Result:
    """Run what is missing. `spec` is for a trial that cannot be found by the design's name."""
    _check_folder(design, path)
    spec = spec or TrialSpec(design.trial, design.command, design.folder)
    spec = replace(spec, threads=options.threads, keep_stale=options.stale == "keep")
    with contextlib.ExitStack() as stack:
        stack.callback(progress.close)
        pool = _open_pool(design, path, spec, options, progress)
        stack.callback(pool.kill)
        recorded = sum(1 for _ in path.glob("runs/*.json"))
        pool.warm(grid_size(design.factors) * design.replicates - recorded)
        study = study_of(design, path)
        stale.check_same_trial(study)
        store, attempted, stop = None, 0, None
        for tuning in (True, False) if design.tuning else (False,):
            findings, costs = _inspect(study, pool, options)
            outdated = _outdated(study, findings, options)
            if store is None:
                store = stack.enter_context(contextlib.closing(Store(path, progress.say)))
                _note_other_settings(study, progress)
            for id in outdated:
                store.retire(study.stored[id])
            if outdated:
                study = study_of(design, path)
            store.publish(study)
            mine = _stage(study, tuning, options)
            if not (todo := [run for run in mine if study.status(run) != "done"]):
                continue
            attempted += len(todo)
            kind = "tuning run" if tuning else "run"
            before = f" ({len(mine) - len(todo)} done before)" if len(todo) < len(mine) else ""
            progress.note(
                f"{study.name}: {len(todo)} {kind}{'s' * (len(todo) > 1)} to do{before}, "
                f"on {pool.summary}."
            )
            code = None if options.stale == "keep" else findings.code
            dispatcher = Dispatcher(study, store, pool, progress, options.threads, code, costs)
            try:
                stop = dispatcher.run(todo, len(mine) - len(todo))
            except BaseException:
                pool.kill()
                raise
            finally:
                study = store.refresh(design)
            if stop:
                break
            if tuning:
                _note_choices(study, progress)
        pool.finish()
    mine = _stage(study, True, options) + _stage(study, False, options)
    failed = [run for run in mine if study.status(run) == "failed"]
    return Result(study, attempted, failed, stop)


def _check_folder(design: Design, path: Path) -> None:
    """A study writes design.yaml and runs.csv, and must not replace files of the user's."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: this is a file, and a study needs a folder.")
    ours = (path / ".lock").exists() or (is_study(path) and (path / "runs.csv").exists())
    ours = ours or (is_study(path) and path.resolve() != design.folder)
    for name in ("design.yaml", "runs.csv"):
        if (path / name).exists() and not ours:
            raise InputError(f"{path} has a {name} but is not a study. Choose another --out.")


def _open_pool(
    design: Design, path: Path, spec: TrialSpec, options: Options, progress: Progress
) -> Pool:
    if not options.scheduler and (not design.slurm or options.local or options.shard):
        return LocalPool(spec, options, progress.say)
    try:
        from doe.workers.cluster import ClusterPool
    except ModuleNotFoundError as error:
        raise InputError(
            f"a cluster needs {error.name}: pip install 'dask[distributed]' dask-jobqueue"
        ) from None
    return ClusterPool(spec, options, design.slurm, path, progress.say)


def _stage(study: Study, tuning: bool, options: Options) -> list[Run]:
    """Every shard needs all tuning runs; they share them out through their claims."""
    runs = [run for run in study.plan.runs if (run.role == "tuning") == tuning]
    index, count = options.share()
    if count > 1 and not tuning:
        # Dealt out in an order that tuning cannot change, so that all shards deal alike.
        def position(run: Run) -> tuple[int, str]:
            levels = {name: run.levels.get(name) for name in study.design.factors}
            return run.replicate, digest(levels, run.repeat)

        mine = {run.id for run in sorted(runs, key=position)[index::count]}
        runs = [run for run in runs if run.id in mine]
    return [run for run in runs if not run.waiting]


def _inspect(study: Study, pool: Pool, options: Options) -> tuple[Findings, dict[str, float]]:
    """Have a worker check the cells that may run. Returns their costs too, by series."""
    runs = (
        run for run in study.plan.runs if options.stale == "redo" or study.status(run) != "done"
    )
    cells = {run.series: run.parameters for run in runs}
    files = sorted({file for record in study.records for file in record.code})
    try:
        findings = pool.inspect(Inquiry(list(cells.values()), files))
    except Refusal as refusal:
        message, *parameter = refusal.args
        key = parameter[0] if parameter else "/command" if study.design.command else "/trial"
        raise InputError(f"{study.design.origins[key]}: {message}") from None
    return findings, dict(zip(cells, findings.costs or (), strict=False))


def _outdated(study: Study, findings: Findings, options: Options) -> set[str]:
    """The ids of the finished runs to do again. Without a decision from the user, an error."""
    ids = set()
    for records, why in (stale.changed_code(study, findings.code), stale.lacking_response(study)):
        if records and not options.stale:
            raise InputError(
                f"{study.path}: {why} Add --redo-stale to run them again (their records move to "
                "runs/old/), or --keep-stale to keep them."
            )
        ids |= {record.id for record in records}
    return ids if options.stale == "redo" else set()


def _note_other_settings(study: Study, progress: Progress) -> None:
    finished = sum(record.ok for record in study.stored.values())
    if others := finished - sum(record.ok for record in study.records):
        progress.note(f"{others} runs made under other settings are kept, outside the table.")


def _note_choices(study: Study, progress: Progress) -> None:
    assert study.design.tuning
    for choice in study.choices:
        cell, values = (describe(study.design, part) for part in (choice.levels, choice.values))
        edge = ", at the edge of the grid" * choice.at_edge
        progress.note(
            f"{cell}: chose {values} ({study.design.tuning.metric} {choice.score:.4g}{edge})"
        )
