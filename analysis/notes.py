"""What a reader must know to read a fit's table rightly."""

from __future__ import annotations

from analysis.comparisons import MAX_PAIRWISE_LEVELS
from analysis.results import Fit
from analysis.words import listed, number


def error_model_text(fit: Fit) -> str:
    several = any(term.df > 1 and term.kind != "block" for term in fit.terms)
    if fit.errors == "unequal":
        tests = " (Brunner-Dette-Munk tests for many-level terms)" if several else ""
        return f"unequal, from per-cell variances with Satterthwaite degrees of freedom{tests}"
    if fit.errors == "paired":
        tests = " (Greenhouse-Geisser tests for many-level terms)" if several else ""
        return f"paired, from how each contrast varies over the shared seeds{tests}"
    return {
        "pooled": f"pooled, from one residual variance on {fit.error.df} degrees of freedom",
        "lenth": "Lenth's pseudo standard error, which takes most effects to be noise",
        "mixed": "variance components by REML, with Satterthwaite degrees of freedom",
        "none": "not estimated",
    }[fit.errors]


def notes_on(fit: Fit) -> list[str]:
    notes = []
    if confounded := fit.estimator.model.confounded:
        notes.append(f"Confounded with blocks, and so not estimated: {listed(confounded)}.")
    if any(term.aliases and term.kind != "block" for term in fit.terms):
        notes.append("An effect with aliases is the sum of its whole chain, not of one term.")
    if fit.errors == "lenth":
        notes.append(
            "With no replicates, noise is judged from the smaller effects, not from seeds."
        )
    silent = [t.name for t in fit.terms if t.p_value is None and t.kind != "block"]
    if silent and fit.errors != "none":
        notes.append(f"No interval or test for {listed(silent)}: the same in every replicate.")
    shares = sum(t.percent_variance or 0 for t in fit.terms) + (fit.error.percent_variance or 0)
    if fit.r_squared is not None and abs(shares - 100) > 0.05:
        notes.append(
            "The design is unbalanced or its terms overlap, so sums of squares are Type III: a "
            "term's % variance is what it adds to all the others, and the column totals "
            f"{shares:.1f}%, not 100%."
        )
    if fit.errors == "mixed":
        notes.append("The error row and % variance count the random factors as error.")
    if continuous := [factor for factor in fit.factors if factor.continuous]:
        coding = [f"{f.name} {f.direction}{' on a log scale' if f.log else ''}" for f in continuous]
        notes.append(
            f"Continuous, and coded from -1 to +1: {listed(coding, 20)}. Each effect is twice its "
            "coefficient, and the mean is the fit at the centre."
        )
    if many := [f.name for f in fit.factors if f.df >= MAX_PAIRWISE_LEVELS]:
        notes.append(f"No pairwise differences for {listed(many)}: too many levels.")
    if controls := fit.control_mean:
        noise = "Intervals include the controls' own noise."
        if controls.se is None:
            noise = "No control is replicated, so the mean has no interval."
        mean = number(controls.value, controls.se)
        notes.append(f"Values are ratios to the controls' mean, {mean}. {noise}")
    return notes
