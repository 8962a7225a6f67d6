"""A methods paragraph: what was run and how it was analysed, for this very fit."""

from collections import Counter

from analysis.factors import level_text
from analysis.report.naming import Names, adjustment
from analysis.report.rounding import percent
from analysis.results import Fit
from analysis.words import counted, listed
from doe.study import Study


def methods(fit: Fit) -> str:
    """Plain text, ready for a paper's methods section."""
    names = Names(fit)
    factors = listed([names.direction(factor.name) for factor in fit.factors], len(fit.factors))
    sentences = [
        f"We measured {names.response} while varying {factors}.",
        f"Design: {names.design}.",
        f"All runs had {names.fixed}." if fit.fixed else "",
        _runs(fit),
        *(_conduct(fit.study) if fit.study else [_UNKNOWN_CONDUCT]),
        _model(fit),
        _inference(fit),
    ]
    return " ".join(filter(None, sentences))


_UNKNOWN_CONDUCT = (
    "The runs were read from a table, which does not say how seeds were chosen or whether "
    "replicates were added later."
)


def _runs(fit: Fit) -> str:
    sizes = Counter(cell.n for cell in fit.cells)
    each = f"{min(sizes)}" if len(sizes) == 1 else f"{min(sizes)} to {max(sizes)}"
    lost = [
        f"{count} {what}"
        for count, what in [(fit.n_failed, "failed"), (fit.n_missing, "had not been run")]
        if count
    ]
    rest = f"; a further {' and '.join(lost)}" if lost else ""
    return (
        f"The analysis uses {fit.n_runs} runs, {each} at each of {len(fit.cells)} settings{rest}."
    )


def _conduct(study: Study) -> list[str]:
    design = study.design
    origin = f"derived from study seed {design.seed}"
    if design.command and not any("{seed}" in word for word in design.command.arguments):
        seeds = "The runs were given no seeds"
    elif design.seeds == "paired":
        seeds = f"The runs of a replicate shared one seed, {origin}"
    else:
        seeds = f"Every run had its own seed, {origin}"
    sentences = [f"{seeds}, and run order was randomised."]
    if study.replicates_added:
        sentences.append(
            f"The study began with {counted(study.first_planned_replicates, 'replicate')} and more "
            "were added later; intervals and p-values are not adjusted for that."
        )
    else:
        sentences.append("No replicates were added after the study began.")
    if tuning := design.tuning:
        grid = "; ".join(
            f"{name} from {', '.join(map(level_text, factor.levels))}"
            for name, factor in tuning.grid.items()
        )
        where = " and ".join(
            f"{name} = {' or '.join(dict.fromkeys(map(level_text, levels)))}"
            for name, levels in tuning.where.items()
        )
        sentences.append(
            f"For each setting{' with ' + where if where else ''}, separate runs on other seeds "
            f"chose {grid} to {'minimise' if tuning.minimise else 'maximise'} {tuning.metric}."
        )
    controls = sum(run.role == "control" and study.stored[run.id].ok for run in study.runs)
    if controls:
        sentences.append(f"There were also {controls} control runs, outside the factorial.")
    return sentences


def _model(fit: Fit) -> str:
    order = max((len(set(term.factors)) for term in fit.terms), default=1)
    parts = ["main effects"]
    if order > 1:
        parts.append(
            "two-factor interactions" if order == 2 else f"interactions of up to {order} factors"
        )
    kinds = {term.kind for term in fit.terms}
    extras = {"quadratic": "quadratic terms", "curvature": "a curvature term", "block": "blocks"}
    parts += [words for kind, words in extras.items() if kind in kinds]
    model = "linear mixed model" if fit.errors == "mixed" else "linear model"
    sentence = f"We fitted a {model} with {listed(parts, len(parts))}."
    if "quadratic" in kinds:
        return sentence + " An effect is twice the coefficient on factors coded from -1 to +1."
    if any(term.effect is not None and term.factors for term in fit.terms):
        sentence += " An effect is the mean at the high level minus the mean at the low level."
    if any(term.aliases for term in fit.terms if term.factors):
        sentence += " Aliased terms are estimated together, as one chain."
    return sentence


def _inference(fit: Fit) -> str:
    if fit.errors == "none":
        return f"No intervals or p-values are given (error model: {fit.error_model})."
    pairs = f" Pairwise differences are adjusted by {adjustment(fit)}." if fit.pairwise else ""
    return (
        f"Confidence intervals are at the {percent(fit.confidence)} level. They and all p-values "
        f"share one error model: {fit.error_model}. P-values are given raw and with Holm's "
        f"correction over the model's terms.{pairs}"
    )
