"""Agreement with R. $DOE_R_CASES names a larger file of cases from r/generate.py."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis import api

FILE = Path(os.environ.get("DOE_R_CASES", Path(__file__).parent / "r" / "cases.jsonl"))
CASES = [json.loads(line) for line in FILE.read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['seed']}-{case['kind']}")
def test_estimates_intervals_and_p_values_are_those_of_r(case):
    fit, r = api.fit(pd.DataFrame(case["data"]), "y", **case["options"]), case["r"]
    tolerance = 1e-3 if fit.errors == "mixed" else 1e-6

    def same(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)

    assert {t.name for t in fit.terms} - {"block"} == set(r["terms"]) - {"block"}
    for name, expected in r["terms"].items():
        same([getattr(fit.term(name), field) for field in expected], list(expected.values()))
    for name, expected in dict(r.get("levels", {})).items():
        means = [m.estimate for m in fit.means if name in m.settings]
        same([(m.value, m.ci_low, m.ci_high) for m in means], expected["means"])
        pairs = [d.estimate for d in fit.pairwise if d.factor == name]
        same([(d.value, d.ci_high, d.p_value) for d in pairs], expected["pairs"])
    if "mean" in r:
        same([fit.mean.value, fit.mean.ci_low, fit.mean.ci_high], r["mean"])
        same(fit.r_squared, r["r_squared"])
    if "components" in r:
        ours = {c.name.lower(): c.variance for c in fit.components}
        same([ours[name] for name in r["components"]], list(r["components"].values()))
    if "stationary" in r:
        same(fit.surface.eigenvalues, r["eigenvalues"])
        same(fit.lack_of_fit.p_value, r["lack_of_fit"])
        if max(map(abs, r["stationary"])) < 20:
            same(list(fit.surface.stationary.settings.values()), r["stationary"])
