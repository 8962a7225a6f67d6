"""Named conditions, tuning and controls."""

import pytest

TRIAL = """
import math

def run(model, seed, ewc=False, strength=0, epochs=9):
    with open("calls", "a") as calls:
        print(model, ewc, strength, epochs, seed, file=calls)
    best = {"mlp": 10, "modular": 1000}[model]
    if strength > 50 * best:
        return {"val": math.nan}
    # The test metric would choose otherwise.
    return {"val": abs(math.log10((strength or 1) / best)), "y": strength}
"""
DESIGN = """
trial: train.py:run
factors:
  method:
    mlp: {model: mlp}
    mlp_ewc: {model: mlp, ewc: on}
    dib_ewc: {model: modular, ewc: on}
tuning:
  grid: {strength: [1, 10, 100]}
  minimise: val
  where: {ewc: on}
  fixed: {epochs: 2}
replicates: 2
response: y
"""


@pytest.fixture
def tuned(project):
    project.write("train.py", TRIAL)
    project.write("d.yaml", DESIGN)
    return project


def chosen(study):
    table = study.table().query("role == 'factorial'")
    return sorted(zip(table["method"], table["y"], strict=True))


EXPECTED = sorted([("mlp", 0), ("mlp_ewc", 10), ("dib_ewc", 100)] * 2)


def test_each_cell_is_tuned_on_validation_then_replicated_on_fresh_seeds(tuned):
    assert tuned.run() == 0
    study = tuned.study()
    assert chosen(study) == EXPECTED
    assert [choice.at_edge for choice in study.choices] == [False, True]
    assert len(set(study.table()["seed"])) == 12
    assert [line.split()[3] for line in tuned.lines()] == ["2"] * 6 + ["9"] * 6
    assert tuned.run() == 0
    assert len(tuned.lines()) == 12


def test_a_wider_grid_redoes_only_the_cell_whose_choice_moves(tuned):
    tuned.run()
    tuned.write("d.yaml", DESIGN.replace("100]", "100, 1000]"))
    assert tuned.run() == 1  # the mlp diverges at 1000, which rules that value out
    assert len(tuned.lines()) == 12 + 2 + 2
    assert chosen(tuned.study()) == sorted([("mlp", 0), ("mlp_ewc", 10), ("dib_ewc", 1000)] * 2)


def test_a_cell_waits_while_a_tuning_run_is_missing(tuned):
    tuned.run()
    (lost,) = (r for r in tuned.study().runs if r.levels == {"method": "mlp_ewc", "strength": 1})
    (tuned.path / f"results/d/runs/{lost.id}.json").unlink()
    assert len(tuned.study().missing) == 3
    assert tuned.run() == 0
    assert len(tuned.lines()) == 13
    assert chosen(tuned.study()) == EXPECTED


def test_shards_that_run_one_after_another_finish_a_tuned_study(tuned):
    assert tuned.run("--shard", "1/2") == tuned.run("--shard", "2/2") == 0
    assert len(tuned.lines()) == 12
    assert chosen(tuned.study()) == EXPECTED


def test_a_response_can_be_relative_to_the_mean_of_the_controls(project):
    project.write("train.py", "def run(a, b=None, plain=False): return a if plain else 6 + 3 * b")
    project.append("d.yaml", "controls: {factors: {a: [1, 5]}, fixed: {plain: on}, relative: y}")
    assert project.run() == 0
    study = project.study()
    assert study.design.responses == ("y_ratio", "y")
    assert sorted(study.control_cells("y")) == [[1, 1], [5, 5]]
    table = study.table().query("role == 'factorial'")
    assert (
        sorted(zip(table["b"], table["y_ratio"], strict=True)) == [(False, 2)] * 4 + [(True, 3)] * 4
    )
