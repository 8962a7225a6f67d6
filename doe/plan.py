"""Show a design's runs, what is done and left, its aliases and its power. Nothing is run."""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from doe.arguments import add_study_arguments, named_study
from doe.cli import exit_status
from doe.errors import InputError, did_you_mean
from doe.planning import Run, all_factors, describe
from doe.stale import check_same_trial
from doe.study import Study, study_of
from doe.timing import clock

if TYPE_CHECKING:
    from doe.outlook import Confounding, Sensitivity

MOST_ROWS = 64
MOST_FAILURES = 10
ROLES = ("factorial", "centre", "control", "tuning")
ROMAN = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X")
TESTS = {
    "unequal": "per-cell variances",
    "pooled": "pooled variance",
    "paired": "per-replicate contrasts",
    "lenth": "Lenth's method",
}


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="doe plan", description=__doc__)
    add_study_arguments(parser)
    add = parser.add_argument
    add("--runs", action="store_true", help="list every run, in order, with its id and seed")
    add("--jobs", "-j", type=int, metavar="N", help="runs at a time, for the time left")
    add("--sd", type=float, help="run-to-run standard deviation (default: from the runs so far)")
    add("--effect", type=float, help="an effect worth finding: how many replicates does it take?")
    add("--power", type=float, default=0.8, help="the chance of finding it (default: 0.8)")
    add("--confidence", type=float, default=0.95, help="of the analysis (default: 0.95)")
    add("--response", help="whose runs give the standard deviation (default: the first)")
    arguments = parser.parse_args(argv)
    return exit_status(lambda: _show(arguments))


def _show(arguments: argparse.Namespace) -> int:
    for name in ("sd", "effect", "jobs"):
        if getattr(arguments, name) is not None and not 0 < getattr(arguments, name) < math.inf:
            raise InputError(f"--{name} must be a positive number.")
    for name in ("power", "confidence"):
        if not 0 < getattr(arguments, name) < 1:
            raise InputError(f"--{name} must lie between 0 and 1, such as 0.9.")
    study = study_of(*named_study(arguments))
    check_same_trial(study)
    response = arguments.response or study.design.responses[0]
    if response not in study.metrics:
        raise InputError(f"there is no metric '{response}'.{did_you_mean(response, study.metrics)}")
    from doe import outlook  # scipy, after a bad design has been refused

    sections = [
        _heading(study),
        _runs(study) if arguments.runs else _settings(study),
        _progress(study, outlook.seconds_left(study), arguments.jobs),
        _aliases(outlook.confounding(study.design)),
    ]
    print("\n\n".join(filter(None, map("\n".join, sections))), flush=True)
    found = outlook.sensitivity(
        study, response, arguments.sd, arguments.effect, arguments.power, arguments.confidence
    )
    print("", *_power(response, found, arguments), sep="\n")
    return 0


def _heading(study: Study) -> Iterator[str]:
    design, roles = study.design, Counter(run.role for run in study.plan.runs)
    kind = {"full": "full factorial", "fraction": "fractional factorial"}.get(design.kind)
    each = (roles["factorial"] + roles["centre"]) // design.replicates
    others = "".join(f" + {roles[role]} {role}" for role in ("control", "tuning") if roles[role])
    yield (
        f"{study.name}: {kind or design.kind + ' design'}, {each} x {design.replicates} "
        f"replicate{'s' * (design.replicates > 1)}{others} = {len(study.plan.runs)} runs"
    )
    fixed = ", ".join(f"{name}={value}" for name, value in design.fixed.items())
    rows = [["trial", design.trial]]
    for name, factor in design.factors.items():
        rows.append([name, " -> ".join(factor.labels) + " (log scale)" * factor.log])
    rows += [["fixed", fixed]] * bool(fixed)
    rows += [
        ["response", ", ".join(design.responses)],
        ["seeds", f"{design.seeds}, from {design.seed}"],
    ]
    yield from _aligned(rows)


def _settings(study: Study) -> Iterator[str]:
    """A row per setting, with the counts of its runs."""
    design = study.design
    factors = all_factors(design)
    counts: dict[tuple[str, ...], Counter[str]] = {}

    def standard_order(run: Run) -> tuple[int, int, list[int]]:
        ranks = [
            f.levels.index(run.levels[name]) if run.levels.get(name) in f.levels else len(f.levels)
            for name, f in factors.items()
        ]
        return ROLES.index(run.role), run.block, ranks

    for run in sorted(study.plan.runs, key=standard_order):
        block = [str((run.block - 1) % design.layout.blocks + 1)] * (design.layout.blocks > 1)
        levels = (factor.label(run.levels.get(name, "")) for name, factor in factors.items())
        counts.setdefault((run.role, *block, *levels), Counter())[study.status(run)] += 1
    states = ("done", "failed", "left")
    header = ["role", *["block"] * (design.layout.blocks > 1), *factors, *states]
    rows = [[*key, *(str(count[state]) for state in states)] for key, count in counts.items()]
    yield from _aligned([header, *rows[:MOST_ROWS]])
    if len(rows) > MOST_ROWS:
        yield f"  ... and {len(rows) - MOST_ROWS} more settings; --runs lists every run."


def _runs(study: Study) -> Iterator[str]:
    rows = [["id", "role", "replicate", "block", "seed", "status", "levels"]]
    for run in study.plan.runs:
        id, seed = ("(after tuning)", "") if run.waiting else (run.id, run.seed)
        cells = (id, run.role, run.replicate, run.block, seed, study.status(run))
        rows.append([*map(str, cells), describe(study.design, run.levels)])
    return _aligned(rows)


def _progress(study: Study, seconds: float | None, jobs: int | None) -> Iterator[str]:
    counts = Counter(map(study.status, study.plan.runs))
    yield f"{counts['done']} done, {counts['failed']} failed, {counts['left']} left."
    for run in study.failed[:MOST_FAILURES]:
        levels = describe(study.design, run.levels)
        yield f"  failed: {levels}, replicate {run.replicate}: {study.stored[run.id].error}"
    if seconds is None:
        yield "The time needed is known once a run has finished."
    elif todo := counts["failed"] + counts["left"]:
        from joblib import cpu_count

        on_gpu = any(record.device != "cpu" for record in study.records)
        jobs = min(todo, jobs or (1 if on_gpu else cpu_count()))
        yield f"Time still needed: about {clock(seconds / jobs)}, with {jobs} at a time."


def _aliases(found: "Confounding | None") -> Iterator[str]:
    if found is None:
        return
    if found.resolution is None:
        yield "No term is aliased with another."
    else:
        name = ROMAN[found.resolution] if found.resolution < len(ROMAN) else found.resolution
        clear = " Main effects and two-factor interactions are clear of one another."
        yield f"Resolution {name}." + clear * (found.resolution > 4)
    if found.chains:
        yield "These cannot be told apart (terms of three or more factors left out):"
        yield from (f"  {' = '.join(chain)}" for chain in found.chains)
    if found.partial:
        yield f"Main effects correlate with two-factor interactions, by up to {found.partial:.2f}."
    if found.with_blocks:
        more = ", ..." * (len(found.with_blocks) > 12)
        yield f"Confounded with blocks: {', '.join(found.with_blocks[:12])}{more}"


def _power(
    response: str, found: "list[Sensitivity]", arguments: argparse.Namespace
) -> Iterator[str]:
    if not found:
        yield "Power is not computed for so many settings."
        return
    first, target = found[0], f"{arguments.power:.0%}"
    unit = "" if first.sd else " standard deviations"
    if first.error_model == "none":
        yield "With one replicate, this design has no estimate of error, and so no test."
    else:
        test = f"{TESTS[first.error_model]}, {arguments.confidence * 100:g}% confidence"
        source = "as given" if arguments.sd else "from the runs so far"
        spread = f"sd {first.sd:.3g} {source}" if first.sd else "give --sd for its own units"
        yield f"Power for {response} ({test}; {spread}):"
    for group in found:
        which = f" of {', '.join(group.factors)}" * (len(found) > 1)
        if math.isfinite(group.detectable):
            size = f"{group.detectable:.3g}{unit}"
            yield f"  Smallest main effect{which} found with {target} power: {size}"
        if arguments.effect:
            yield (
                f"  An effect{which} of {arguments.effect:g}{unit}: {group.power:.0%} power now; "
                f"{target} takes {group.replicates_needed or 'over 1000'} replicates"
            )


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()


if __name__ == "__main__":
    sys.exit(main())
