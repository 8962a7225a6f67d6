"""What a column's name says about it, in the exports of W&B, MLflow, Optuna and Ray Tune."""

from __future__ import annotations

import re
from typing import Literal

Hint = Literal[
    "role", "block", "run_order", "replicate", "seed", "status", "id", "bookkeeping",
    "parameter", "metric", "cost", "setting", "name", "unknown",
]  # fmt: skip

PARAMETER_PREFIX = re.compile(r"(params?|parameters|config|hparams)[./]|params_", re.IGNORECASE)
METRIC_PREFIX = re.compile(r"(metrics?|summary)[./]|user_attrs_", re.IGNORECASE)

_BOOKKEEPING_PREFIX = re.compile(r"_|tags\.|system[_/]|perf/|unnamed: ", re.IGNORECASE)

# Matched against the whole name, in lower case with _ between words. The first match decides.
_PATTERNS: dict[Hint, str] = {
    "role": r"role",
    "block": r"blocks?",
    "run_order": r"run_?order",
    "replicate": r"(rep|replicate|replication|repeat|repetition)(_(id|no|index|number))?",
    "seed": r"(.*_)?seed(_id)?|random_state",
    "status": r"status|state|(run|trial)_(status|state)",
    "id": r"(run_|trial_)?id|run|trial|uuid|number|no|index|row|(run|trial)_(no|number)|std_order|",
    "bookkeeping": (
        r"(experiment|sweep|job|node|parent_run)_(id|ip|tag)|pid|host(name)?|user|sweep|tags|notes?"
        r"|comments?|description|source_(type|name)|commit|git.*|github|artifact_uri|log_?dir"
        r"|(out|output|save|checkpoint)_(dir|path).*|done|should_checkpoint|date(time)?(_.*)?"
        r"|(created|updated|started|finished)(_at)?|(start|end)_time|timestamp|.*_since_restore"
    ),
    "cost": (
        r"(.*_)?(runtime|duration|elapsed|seconds|flops|step|iteration|epoch)|.*_time|time_.*"
        r"|(n|num|total|trainable)_param(eter)?s|param_count|epochs_(run|trained)"
    ),
    "setting": (
        r"(.*_)?(lr|learning_rate|decay|wd|dropout|momentum|size|layers|width|depth|dim|units"
        r"|heads|weight|strength|coef|alpha|beta\d?|gamma|lambda|eps|epsilon|warmup|smoothing)"
    ),
    "metric": (
        r"(.*_)?(loss|acc|accuracy|error|err|score|f1|auc|auroc|ppl|perplexity|reward|return|bleu"
        r"|rouge.?|mse|rmse|mae|recall|wer|fid|map|iou|top_?\d|forgetting)"
        r"(_(mean|avg|best|final|max|min|pct|percent|ratio|val|test|train|top_?\d))?"
        r"|y\d*|yield|response|result|objective|values?(_\d+)?"
    ),
    "name": r"(run_|trial_|experiment_|display_)?name|group|job_type|experiment",
}


def short(name: str) -> str:
    """The name without its tracker's prefix."""
    prefix = PARAMETER_PREFIX.match(name) or METRIC_PREFIX.match(name)
    return name[prefix.end() :] or name if prefix else name


def hint(name: str) -> Hint:
    if _BOOKKEEPING_PREFIX.match(name):
        return "bookkeeping"
    without_unit = re.sub(r"\s*[(\[].*[)\]]$", "", short(name))
    words = "_".join(re.findall(r"[^\W_]+", without_unit.casefold()))
    found: Hint = next((h for h, p in _PATTERNS.items() if re.fullmatch(p, words)), "unknown")
    if found in ("seed", "replicate"):
        return found
    if PARAMETER_PREFIX.match(name):
        return "parameter"
    return "metric" if METRIC_PREFIX.match(name) and found != "cost" else found
