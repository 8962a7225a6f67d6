"""The tables of a fitted object, as rounded text that any layout can set."""

from collections.abc import Sequence

from analysis.report import rounding
from analysis.report.layout import NOT_SIGNIFICANT, Table, table
from analysis.report.naming import Names, adjustment
from analysis.report.ranking import clearest, leading_terms
from analysis.report.rounding import interval, number, p_value, significant
from analysis.results import Difference, Estimate, Fit, Mean, Prediction, Source, Term

POOLED_FROM = 30
"""When a table has too many terms, those after this many are pooled in one row."""


def tables(names: Names, most_rows: int) -> dict[str, Table]:
    """Every table that applies, by a short key. None has more than about `most_rows` rows."""
    fit = names.fit
    found = {
        "effects": _effects(names, most_rows),
        "components": _components(fit),
        "means": _means(names, "Marginal means", fit.means),
        "pairwise": _differences(names, "Pairwise differences", fit.pairwise, most_rows),
        "simple": _differences(
            names, "Effects at each level of an interacting factor", fit.simple_effects, most_rows
        ),
        "optimum": _optimum(names),
        "path": _path(names),
    }
    return {key: table for key, table in found.items() if table.rows}


def effect_places(fit: Fit) -> int:
    """Decimal places of the effects table."""
    effects = [term for term in fit.terms if term.effect is not None]
    if not effects:
        return places([fit.mean])
    return rounding.decimals(
        [fit.mean.value, *(term.effect for term in effects)],
        [(term.ci_low, term.ci_high) for term in effects],
    )


def places(estimates: Sequence[Estimate]) -> int:
    return rounding.decimals(
        [each.value for each in estimates], [(each.ci_low, each.ci_high) for each in estimates]
    )


def extremes(fit: Fit) -> dict[str, Prediction]:
    """The best settings, or both ends when the response has no direction."""
    found = {"Best": fit.best} if fit.best else {"Lowest": fit.lowest, "Highest": fit.highest}
    return {name: prediction for name, prediction in found.items() if prediction}


def _interval_header(fit: Fit) -> str:
    return f"{rounding.percent(fit.confidence)} interval"


def _with_interval(estimate: Estimate, digits: int) -> list[str]:
    return [number(estimate.value, digits), interval(estimate.ci_low, estimate.ci_high, digits)]


def _effects(names: Names, most_rows: int) -> Table:
    fit = names.fit
    digits = effect_places(fit)
    shown = leading_terms(fit.terms, most_rows if len(fit.terms) <= most_rows else POOLED_FROM)
    labels, key = names.terms(shown)
    anova = any(term.df > 1 and term.kind != "block" for term in fit.terms)
    header = ["Factor", "Effect", "% variance", _interval_header(fit), "df", "F", "p", "Holm p", ""]

    def term_row(term: Term, label: str) -> list[str]:
        return [
            label,
            number(term.effect, digits),
            number(term.percent_variance, 2),
            interval(term.ci_low, term.ci_high, digits),
            str(term.df) if anova else "",
            number(term.f_value, 2) if anova else "",
            p_value(term.p_value),
            p_value(term.p_holm),
            NOT_SIGNIFICANT if term.significant is False else "",
        ]

    def source_row(name: str, source: Source) -> list[str]:
        share, df = number(source.percent_variance, 2), str(source.df) if anova else ""
        return [name, "", share, "", df, "", p_value(source.p_value), "", ""]

    mean, mean_interval = _with_interval(fit.mean, digits)
    rows = [["I (mean)", mean, "", mean_interval, *[""] * 5], *map(term_row, shown, labels)]
    kept = {term.name for term in shown}
    others = [term for term in fit.terms if term.name not in kept]
    if others:
        share = sum(term.percent_variance or 0 for term in others)
        rest = Source(sum(term.df for term in others), 0.0, share)
        rows.append(source_row(f"{len(others)} smaller terms", rest))
    if fit.error.df:
        rows.append(source_row("Error", fit.error))
    if fit.lack_of_fit:
        rows.append(source_row("of which lack of fit", fit.lack_of_fit))
    notes = [key, *_effects_notes(names, shown, others, digits)]
    return table(f"Effects on {names.response}", header, rows, notes=notes)


def _effects_notes(names: Names, shown: list[Term], others: list[Term], digits: int) -> list[str]:
    fit = names.fit
    notes = []
    if any(factor.continuous for factor in fit.factors):
        notes.append("An effect is twice the coefficient, with each factor's range coded -1 to +1.")
    elif any(term.effect is not None and term.factors for term in shown):
        notes.append("An effect is the mean at the high level minus the mean at the low level.")
    if any(term.kind == "curvature" and term.effect is not None for term in shown):
        notes.append("Curvature is the mean of the centre runs minus that of the corners.")
    if names.paper:
        notes.append(names.goal.strip())
    if any(term.significant is False for term in shown):
        level = rounding.percent(round(1 - fit.confidence, 10))
        notes.append(f"{NOT_SIGNIFICANT}: not significant at {level}, before Holm's correction.")
    directed = {term.factors[0] for term in shown if len(term.factors) == 1 and term.df == 1}
    if rest := [factor.name for factor in fit.factors if factor.name not in directed]:
        notes.append(f"Levels: {'; '.join(map(names.direction, rest))}.")
    if others:
        count = sum(bool(term.survives_holm) for term in others)
        notes.append(
            f"Smaller terms that are significant after Holm's correction: {count or 'none'}. "
            "The CSV table lists every term."
        )
    if lenth := fit.lenth:
        notes.append(
            f"Lenth's pseudo standard error is {number(lenth.pse, digits)}, the margin of error "
            f"{number(lenth.me, digits)} and the simultaneous margin {number(lenth.sme, digits)}."
        )
    if control := fit.control_mean:
        value = " ".join(_with_interval(control, places([control]))).strip()
        notes.append(f"The controls' mean, as measured, is {value}.")
    return notes


def _components(fit: Fit) -> Table:
    rows = [
        [part.name, significant(part.variance, 3), number(part.percent, 1)]
        for part in fit.components
    ]
    return table("Variance components", ["Source", "Variance", "% of random variance"], rows)


def _means(names: Names, title: str, means: Sequence[Mean], notes: Sequence[str] = ()) -> Table:
    digits = places([mean.estimate for mean in means])
    rows = [
        [names.settings(mean.settings), *_with_interval(mean.estimate, digits)] for mean in means
    ]
    header = ["Setting", "Mean", _interval_header(names.fit)]
    return table(f"{title}: {names.response}", header, rows, notes=notes)


def _differences(
    names: Names, title: str, differences: Sequence[Difference], most_rows: int
) -> Table:
    shown = clearest(differences, most_rows)
    digits = places([each.estimate for each in shown])
    rows = [
        [
            names.change(each),
            names.settings(each.at),
            *_with_interval(each.estimate, digits),
            p_value(each.estimate.p_value),
        ]
        for each in shown
    ]
    simple = any(each.at for each in differences)
    notes = [
        "Not adjusted for multiplicity." if simple else f"Adjusted by {adjustment(names.fit)}."
    ]
    if len(shown) < len(differences):
        notes.append(f"The clearest {len(shown)} of {len(differences)}; the CSV table lists all.")
    header = ["Change", "At", "Difference", _interval_header(names.fit), "p"]
    return table(f"{title}: {names.response}", header, rows, 2, notes)


def _optimum(names: Names) -> Table:
    fit = names.fit
    found = extremes(fit)
    surface = fit.surface
    if surface and surface.stationary:
        point = surface.stationary
        found[f"Stationary ({surface.kind})"] = Prediction(
            point.settings, point.estimate, None, None
        )
    digits = places([each.estimate for each in found.values()])
    rows = [
        [
            name,
            names.settings(each.settings),
            *_with_interval(each.estimate, digits),
            interval(each.pi_low, each.pi_high, digits),
        ]
        for name, each in found.items()
    ]
    notes = []
    if surface:
        curvatures = ", ".join(significant(value, 3) for value in surface.eigenvalues)
        notes.append(f"Eigenvalues of the surface, in coded units: {curvatures}.")
        if surface.stationary and not surface.inside:
            notes.append("The stationary point lies outside the region that was run.")
    header = ["Point", "Settings", "Mean", _interval_header(fit), "One new run"]
    return table(f"Predictions of {names.response}", header, rows, 2, notes)


def _path(names: Names) -> Table:
    fit = names.fit
    way = "descent" if fit.response.lower_is_better else "ascent"
    return _means(names, f"Path of steepest {way}", fit.surface.path if fit.surface else ())
