"""Every number of the tables as one rectangular CSV table; the `kind` column says what a row is."""

import csv
import io
from collections.abc import Iterator, Sequence

from analysis.report import escape
from analysis.report.content import effect_places, extremes, places
from analysis.report.naming import Names
from analysis.report.rounding import number, significant
from analysis.results import Difference, Estimate, Fit, Mean, Source

COLUMNS = (
    *("study", "response", "kind", "term", "levels", "effect", "estimate", "percent_variance"),
    *("ci_low", "ci_high", "p_value", "p_holm", "significant", "df", "sum_sq", "f_value"),
    *("aliases", "confidence", "errors", "scale", "fixed", "warnings"),
)

Row = dict[str, str]


def as_csv(fits: Sequence[Fit]) -> str:
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for fit in fits:
        names = Names(fit, paper=False)
        shared = {
            "study": fit.name,
            "response": fit.response.name,
            "confidence": f"{fit.confidence:g}",
            "errors": fit.errors,
            "scale": fit.response.scale or "",
            "fixed": names.fixed,
            "warnings": " ".join(fit.warnings),
        }
        for row in (*_term_rows(fit), *_other_rows(names)):
            writer.writerow({key: escape.spreadsheet(text) for key, text in (shared | row).items()})
    return buffer.getvalue().removesuffix("\n")


def _estimate(estimate: Estimate, digits: int, column: str = "estimate") -> Row:
    return {
        column: number(estimate.value, digits),
        "ci_low": number(estimate.ci_low, digits),
        "ci_high": number(estimate.ci_high, digits),
    }


def _source(source: Source) -> Row:
    return {
        "percent_variance": number(source.percent_variance, 2),
        "p_value": significant(source.p_value, 3),
        "df": str(source.df),
        "sum_sq": significant(source.sum_sq),
    }


def _term_rows(fit: Fit) -> Iterator[Row]:
    digits = effect_places(fit)
    yield {"kind": "mean", "term": "I", **_estimate(fit.mean, digits)}
    for term in fit.terms:
        directions = [fit.factor(name).direction for name in dict.fromkeys(term.factors)]
        yield {
            "kind": term.kind,
            "term": term.name,
            "levels": "; ".join(directions),
            "effect": number(term.effect, digits),
            "ci_low": number(term.ci_low, digits),
            "ci_high": number(term.ci_high, digits),
            "p_holm": significant(term.p_holm, 3),
            "significant": {True: "true", False: "false", None: ""}[term.significant],
            "f_value": significant(term.f_value),
            "aliases": " = ".join(term.aliases),
            **_source(Source(term.df, term.sum_sq, term.percent_variance, term.p_value)),
        }
    yield {"kind": "error", "term": "Error", **_source(fit.error)}
    if fit.lack_of_fit:
        yield {"kind": "lack of fit", "term": "Lack of fit", **_source(fit.lack_of_fit)}
    if lenth := fit.lenth:
        for name, value in {"PSE": lenth.pse, "ME": lenth.me, "SME": lenth.sme}.items():
            yield {"kind": "lenth", "term": name, "estimate": number(value, digits)}


def _other_rows(names: Names) -> Iterator[Row]:
    fit = names.fit
    if control := fit.control_mean:
        yield {"kind": "control mean", **_estimate(control, places([control]))}
    for part in fit.components:
        yield {
            "kind": "variance component",
            "term": part.name,
            "estimate": significant(part.variance, 3),
            "percent_variance": number(part.percent, 1),
        }
    yield from _mean_rows(names, "marginal mean", fit.means)
    yield from _difference_rows(names, "pairwise difference", fit.pairwise)
    yield from _difference_rows(names, "simple effect", fit.simple_effects)
    for name, point in extremes(fit).items():
        one_run = Estimate(point.estimate.value, ci_low=point.pi_low, ci_high=point.pi_high)
        yield from _mean_rows(names, name.lower(), [Mean(point.settings, point.estimate)])
        yield from _mean_rows(names, f"{name.lower()} run", [Mean(point.settings, one_run)])
    if surface := fit.surface:
        if surface.stationary:
            yield from _mean_rows(names, f"stationary {surface.kind}", [surface.stationary])
        yield from _mean_rows(names, "steepest path", surface.path)


def _mean_rows(names: Names, kind: str, means: Sequence[Mean]) -> Iterator[Row]:
    digits = places([mean.estimate for mean in means])
    for mean in means:
        settings = names.settings(mean.settings)
        yield {"kind": kind, "levels": settings, **_estimate(mean.estimate, digits)}


def _difference_rows(names: Names, kind: str, differences: Sequence[Difference]) -> Iterator[Row]:
    digits = places([each.estimate for each in differences])
    for each in differences:
        change = names.change(each, named=False)
        yield {
            "kind": kind,
            "term": each.factor,
            "levels": f"{change} at {names.settings(each.at)}" if each.at else change,
            "p_value": significant(each.estimate.p_value, 3),
            **_estimate(each.estimate, digits, "effect"),
        }
