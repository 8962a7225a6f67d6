"""A few plain sentences on what matters. They claim only what survives Holm's correction."""

from __future__ import annotations

from collections.abc import Mapping

from analysis.factors import Level, level_text
from analysis.results import Estimate, Fit, Term
from analysis.words import counted, listed, number, settings_text

MAX_CLAIMS = 6


def summarise(fit: Fit) -> tuple[str, ...]:
    terms = sorted((t for t in fit.terms if t.kind != "block"), key=lambda t: -t.sum_sq)
    if fit.errors == "none":
        if not terms[0].percent_variance:
            return ()
        return (
            f"The largest term is {_label(fit, terms[0])} ({_share(terms[0])}), but with no "
            "estimate of noise nothing can be said to matter.",
        )
    real = [term for term in terms if term.survives_holm]
    sentences = [_claim(fit, term) for term in real[:MAX_CLAIMS]]
    if rest := real[MAX_CLAIMS:]:
        sentences.append(
            f"Smaller, but also beyond noise: {listed([_label(fit, t) for t in rest])}."
        )
    if not real:
        sentences.append("No term stands out from the noise after Holm's correction.")
    if weak := [_label(fit, t) for t in terms if t.significant and not t.survives_holm]:
        sentences.append(f"Only suggestive, as Holm's correction removes it: {listed(weak)}.")
    sentences += _unproven(fit, [term for term in terms if term.significant is False])
    return (*sentences, *_surface(fit), *_best(fit, bool(real)))


def _label(fit: Fit, term: Term) -> str:
    labels = [fit.factor(name).label for name in term.factors]
    return f"{labels[0]}²" if term.kind == "quadratic" else " × ".join(labels) or term.name


def _at(fit: Fit, settings: Mapping[str, Level]) -> str:
    return settings_text({fit.factor(name).label: level for name, level in settings.items()})


def _share(term: Term) -> str:
    share = term.percent_variance or 0
    return f"{share:.0f}% of the variance" if share >= 1 else "under 1% of the variance"


def _subject(fit: Fit) -> str:
    scale = fit.response.scale
    if scale is None:
        return fit.response.label
    return f"{fit.response.label} ({scale}{'' if fit.control_mean else ' scale'})"


def _value(estimate: Estimate) -> str:
    margin = None if estimate.ci_high is None else estimate.ci_high - estimate.value
    return number(estimate.value, margin)


def _span(low: float, high: float) -> str:
    return " to ".join(number(end, (high - low) / 2) for end in (low, high))


def _claim(fit: Fit, term: Term) -> str:
    factors = [fit.factor(name) for name in term.factors]
    names, subject = listed([factor.label for factor in factors]), _subject(fit)
    short = [a.lstrip("-") for a in term.aliases if a.count(":") <= max(1, len(factors) - 1)]
    caveat = f" This may instead be its alias {listed(short, 3)}." if short else ""
    if term.kind == "quadratic":
        shape = "a valley" if (term.effect or 0) > 0 else "a hill"
        return f"{subject} curves with {factors[0].label}, like {shape} ({_share(term)})."
    if len(factors) > 1:
        return f"{names} interact ({_share(term)}){_within_levels(fit, term)}.{caveat}"
    if term.effect is None or term.ci_low is None or term.ci_high is None:
        means = [m for m in fit.means if term.name in m.settings]
        low, high = (pick(means, key=lambda m: m.estimate.value) for pick in (min, max))
        return (
            f"{names} matters ({_share(term)}): mean {subject} runs from {_value(low.estimate)} at "
            f"{level_text(low.settings[term.name])} to {_value(high.estimate)} at "
            f"{level_text(high.settings[term.name])}."
        )
    size = number(abs(term.effect), term.ci_high - term.effect)
    interval = _span(*sorted(map(abs, (term.ci_low, term.ci_high))))
    amount = f"{size} ({100 * fit.confidence:g}% interval {interval}; {_share(term)})"
    if term.kind == "curvature":
        side = "above" if term.effect > 0 else "below"
        return (
            f"The centre lies {side} the corners' mean by {amount}, so the response is curved. "
            "A composite design would show in which factor."
        )
    low_end, high_end = map(level_text, factors[0].ends)
    verb = "raises" if term.effect > 0 else "lowers"
    return f"{names}, from {low_end} to {high_end}, {verb} {subject} by {amount}.{caveat}"


def _within_levels(fit: Fit, term: Term) -> str:
    """The effect of the interaction's weaker factor at each level of the other."""
    found = [d for d in fit.simple_effects if {d.factor, *d.at} == set(term.factors)]
    names = [name for name in term.factors if fit.factor(name).df == 1 and found]
    if not names:
        return ""
    name = min(names, key=lambda name: fit.term(name).sum_sq)
    parts = [f"{_value(d.estimate)} at {_at(fit, d.at)}" for d in found if d.factor == name]
    return f": the effect of {fit.factor(name).label} is {listed(parts, 4)}"


def _unproven(fit: Fit, terms: list[Term]) -> list[str]:
    """No evidence of an effect is not evidence of none, so say what size is still possible."""
    mains = [term for term in terms if len(term.factors) == 1]
    others = [term for term in terms if len(term.factors) != 1 and term.df == 1]
    parts = [f"{fit.factor(t.factors[0]).label} ({_allowed(fit, t)})" for t in mains]
    if others:
        bound = max(abs(end or 0) for term in others for end in (term.ci_low, term.ci_high))
        names = [_label(fit, term) for term in others]
        which = ", ".join(names) if len(names) <= 2 else counted(len(names), "higher-order term")
        parts.append(f"{which} (up to ±{number(bound)})")
    sentences = (
        [f"Not significant, with the sizes still possible: {listed(parts)}."] if parts else []
    )
    if wide := [
        f"{_label(fit, t)} ({_share(t)})" for t in terms if len(t.factors) > 1 and t.df > 1
    ]:
        sentences.append(f"No clear interaction, though one is not ruled out: {listed(wide, 4)}.")
    return sentences


def _allowed(fit: Fit, term: Term) -> str:
    if term.ci_low is not None and term.ci_high is not None:
        return _span(term.ci_low, term.ci_high)
    gaps = [d.estimate for d in fit.pairwise if d.factor == term.name]
    bounds = [abs(end) for gap in gaps for end in (gap.ci_low, gap.ci_high) if end is not None]
    return f"levels up to {number(max(bounds))} apart" if bounds else _share(term)


def _surface(fit: Fit) -> list[str]:
    surface, sentences = fit.surface, []
    if surface and surface.stationary:
        place = "inside" if surface.inside else "extrapolated beyond"
        sure = any(term.survives_holm for term in fit.terms if len(term.factors) == 2)
        sentences.append(
            f"The fitted surface has a {surface.kind} at "
            f"{_at(fit, surface.stationary.settings)}, {place} the region that was run."
            + ("" if sure else " Its curvature is within the noise, so this is uncertain.")
        )
    p = fit.lack_of_fit.p_value if fit.lack_of_fit else None
    if p is not None and p < 1 - fit.confidence:
        sentences.append("The model misses part of the cell means (lack of fit): trust it less.")
    return sentences


def _best(fit: Fit, anything_real: bool) -> list[str]:
    best = fit.best
    if best is None or not anything_real or best.pi_low is None or best.pi_high is None:
        return []
    advice = ""
    if fit.response.scale is None and best.pi_low < 0 < fit.runs["observed"].min():
        advice = " No run was below 0: --transform log would keep the interval above it."
    return [
        f"The best fitted {_subject(fit)} is {_value(best.estimate)}, at "
        f"{_at(fit, best.settings)}; a new run there should give "
        f"{_span(best.pi_low, best.pi_high)}.{advice}"
    ]
