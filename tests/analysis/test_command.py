"""The command, on studies that doe.run made."""

import json
import shutil

import pandas as pd
import pytest
from pytest import approx

from analysis import effects
from doe import run

TRIAL = """
import random

def run(router="rir", ewc=False, size=1, plain=False):
    return {"score": 20 + 4 * (router == "dib") + 2 * ewc + size + random.gauss(0, 0.2)}
"""
DESIGN = """
trial: trial.py:run
factors:
  router: [rir, dib]
  ewc: [off, on]
  size: [1, 5]
controls:
  factors: {size: [1, 5]}
  fixed: {plain: on}
  relative: score
replicates: 3
response: score
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    (folder / "trial.py").write_text(TRIAL)
    (folder / "toy.yaml").write_text(DESIGN)
    assert run.main([str(folder / "toy.yaml"), "--out", str(folder / "toy"), "--jobs", "1"]) == 0
    return folder / "toy"


@pytest.fixture
def study(made, tmp_path):
    return shutil.copytree(made, tmp_path / "results" / "toy")


@pytest.fixture
def as_json(capsys):
    def command(*arguments):
        assert effects.main([*map(str, arguments), "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    return command


def remove_runs(study, query):
    for name in pd.read_csv(study / "runs.csv", dtype={"id": str}).query(query).id:
        (study / "runs" / f"{name}.json").unlink()


def test_json_has_each_response_in_the_designs_direction(study, as_json):
    ratio, score = as_json(study.parent)
    table = pd.read_csv(study / "runs.csv")
    means = table.query("role == 'factorial'").groupby("router").score.mean()
    assert (score["study"], score["n_runs"], score["errors"]) == ("toy", 24, "unequal")
    assert score["terms"][0]["effect"] == approx(means.dib - means.rir)
    assert score["factors"][0]["direction"] == "rir -> dib"
    controls = table.query("role == 'control'").score.mean()
    assert ratio["mean"]["estimate"] == approx(means.mean() / controls)
    assert score["mean"]["se"] / controls < ratio["mean"]["se"] < 0.01
    assert not (study / "report").exists()


def test_runs_csv_takes_its_order_from_the_design_and_may_be_edited(study, as_json):
    for ours, theirs in zip(as_json(study), as_json(study / "runs.csv"), strict=True):
        assert [t["ci_low"] for t in ours["terms"]] == approx(
            [t["ci_low"] for t in theirs["terms"]]
        )
    table = pd.read_csv(study / "runs.csv")
    table.drop(table.query("role == 'factorial'").index[0]).to_csv(study / "runs.csv", index=False)
    assert as_json(study / "runs.csv")[0]["n_runs"] == 23


def test_a_half_finished_study_says_what_is_missing(study, as_json):
    remove_runs(study, "replicate == 3 or (replicate == 2 and size == 5)")
    score = as_json(study)[0]
    assert (score["n_runs"], score["errors"]) == (12, "pooled")
    assert "fall back to pooled" in score["notes"][0]
    assert "12 of 24 planned runs are missing" in score["notes"][1]


def test_unfinished_controls_hold_up_only_the_ratio(study, as_json):
    remove_runs(study, "role == 'control'")
    (score,) = as_json(study)
    assert any("score_ratio" in note and "control" in note for note in score["notes"])


def test_a_study_that_has_barely_started_does_not_hold_up_the_others(study, capsys):
    remove_runs(shutil.copytree(study, study.with_name("young")), "run_order > 1")
    assert effects.main([str(study.parent), "--no-report"]) == 0
    out, err = capsys.readouterr()
    assert "rir -> dib" in out
    assert "young" in err


def test_a_tables_report_goes_to_the_current_folder(factorial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    factorial(a=[0, 1]).to_csv("mine.csv")
    assert effects.main(["mine.csv"]) == 0
    assert (tmp_path / "mine-report" / "report.html").is_file()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["toy/logs"], "no study in this folder"),
        (["nowhere"], "no such file"),
        (["toy/design.yaml"], "this is a design"),
        (["toy", "--response", "scor"], "Did you mean 'score'"),
        (["toy", "--order", "0"], "at least 1"),
    ],
)
def test_bad_input_is_one_message_and_status_2(study, capsys, monkeypatch, arguments, cause):
    monkeypatch.chdir(study.parent)
    assert effects.main(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
