"""Fits as JSON: one object per study and response, with null for what does not apply."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any

from analysis.results import Estimate, Fit

_AS_THEY_ARE = (
    "design", "fixed", "n_failed", "n_missing", "error_model", "lack_of_fit", "lenth", "surface",
    "components", "control_mean", "means", "pairwise", "simple_effects", "lowest", "highest",
    "checks", "summary",
)  # fmt: skip


def to_json(fits: Sequence[Fit]) -> str:
    return json.dumps([_plain(_fields(fit)) for fit in fits], indent=2, default=str)


def _fields(fit: Fit) -> dict[str, Any]:
    failed_checks = (check.message for check in fit.checks if not check.passed)
    return {
        "study": fit.name,
        "response": fit.response.name,
        "n_runs": fit.n_runs,
        "confidence": fit.confidence,
        "errors": fit.errors,
        "r_squared": fit.r_squared,
        "mean": fit.mean,
        "terms": [
            {"term": term.name, **{k: v for k, v in vars(term).items() if k != "name"}}
            for term in fit.terms
        ],
        "error": {k: v for k, v in vars(fit.error).items() if k != "p_value"},
        "notes": [*fit.warnings, *fit.notes, *failed_checks],
        "factors": [
            {"name": f.name, "levels": f.levels, "direction": f.direction, "span": f.span}
            for f in fit.factors
        ],
        "scale": fit.response.scale,
        "confounded_with_blocks": fit.estimator.model.confounded,
        **{name: getattr(fit, name) for name in _AS_THEY_ARE},
    }


def _plain(value: Any) -> Any:
    """Dataclasses as objects, with an estimate's fields set in the object that holds it."""
    if isinstance(value, Estimate):
        return {"estimate" if k == "value" else k: _plain(v) for k, v in vars(value).items()}
    if is_dataclass(value):
        fields = _plain(vars(value))
        estimate = fields.pop("estimate", {})
        return fields | estimate
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
