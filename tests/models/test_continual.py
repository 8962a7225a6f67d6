import json
import math

import pytest
import torch
from torch.testing import assert_close

from models import checkpoint
from models.continual import run
from models.evaluation import forgetting, routing_summary
from models.tasks import Samples
from models.training import Trainer, training

TINY = {"dataset": "mnist", "hidden_size": 8, "epochs": 2, "ewc": True, "epsilon_start": 0.5}


@pytest.mark.parametrize(
    "change",
    [
        {"router": "rir"},
        {"ewc": False},
        {"multi_head": True},
        {"hidden_size": 9},
        {"model": "mlp"},
        {"ewc_strength": 1e7, "reward_strength": 1e4},
        {"reward_strength": 0},
        {"scenario": "permuted"},
        {"router_output": "softmax"},
        {"epsilon_start": 1.0},
        {"epsilon_clock": "run"},
        {"adam_state": "new"},
        {"memnet_target": "greedy"},
        {"router_state": "kept"},
        {"seed": 1},
    ],
    ids=str,
)
def test_every_factor_changes_what_is_computed(tiny_mnist, change, monkeypatch):
    monkeypatch.setattr("models.dib.EPSILON_DECAY", 0.1)  # ten steps must move epsilon
    before, after = run(**TINY), run(**TINY | change)
    assert (before["train_loss"], before["path_entropy"]) != (
        after["train_loss"],
        after.get("path_entropy"),
    )


def test_a_seed_fixes_the_result_whatever_the_global_generator(tiny_mnist):
    first = run(**TINY, seed=5)
    torch.manual_seed(123)
    assert run(**TINY, seed=5) == first
    assert json.loads(json.dumps(first, allow_nan=False)) == first


def test_memnets_and_heads_of_earlier_tasks_never_change(small, batch):
    learner = small(ewc=True, multi_head=True, adam_state="kept")
    generator, frozen = torch.Generator().manual_seed(1), []
    for task in range(3):
        data = batch(200, seed=task)
        layers = [x for net in (learner.heads[-1], *learner.memnets[-1]) for x in net.layers]
        initial = [layer.weight.clone() for layer in layers]
        Trainer(learner, data.x, data.labels).epoch(generator)
        assert not any(torch.equal(x.weight, w) for x, w in zip(layers, initial, strict=True))
        frozen += [(layer, layer.weight.clone()) for layer in layers]
        learner.consolidate(data.x, data.labels)
        learner.begin_task(generator)
    assert all(torch.equal(layer.weight, weight) for layer, weight in frozen)


@pytest.mark.parametrize(
    ("parameters", "widths"),
    [
        ({"adam_state": "new"}, [6, 6, 6]),
        ({"adam_state": "new", "ewc": True, "model": "mlp"}, [6, 6, 8]),
        ({"adam_state": "new", "ewc": True, "router_state": "kept", "epsilon_start": 1}, [6, 6, 8]),
        ({}, [6, 8, 8]),
    ],
    ids=str,
)
def test_leaving_out_blank_pixels_changes_nothing(small, batch, parameters, widths, monkeypatch):
    monkeypatch.setattr("models.blank_pixels._ROUND_TO", 1)
    narrow, whole, seen = small(**parameters), small(**parameters), []
    for task, blank in enumerate([[0, 1], [2, 3], [4, 5]]):
        data = batch(200, seed=task)
        data.x[:, blank] = 0
        with training(narrow, data.x, data.labels) as trainer:
            seen.append(trainer.x.shape[1])
            trainer.epoch(torch.Generator().manual_seed(task))
        Trainer(whole, data.x, data.labels).epoch(torch.Generator().manual_seed(task))
        assert_close(narrow.state(), whole.state(), rtol=1e-3, atol=1e-5)
        for learner in (narrow, whole):
            if learner.settings.ewc:
                learner.consolidate(data.x, data.labels)
            learner.begin_task(torch.Generator().manual_seed(task))
    assert seen == widths


def test_only_memnets_route_at_test_time(small, batch):
    learner, x = small(), batch().x
    before = learner.infer(x, 0)[1].output
    for router in learner.routers:
        router.initialise(torch.Generator().manual_seed(9))
    assert torch.equal(learner.infer(x, 0)[1].output, before)
    learner.memnets[0][0].layers[-1].weight.neg_()
    assert not torch.equal(learner.infer(x, 0)[1].output, before)


def test_an_epoch_sees_each_sample_once_with_a_short_last_batch(small, batch, monkeypatch):
    learner, data, seen = small(), batch(300), []
    step = learner.step
    monkeypatch.setattr(learner, "step", lambda b: seen.append(b.x[:, 0]) or step(b))
    Trainer(learner, data.x, data.labels).epoch(torch.Generator())
    assert [len(rows) for rows in seen] == [128, 128, 44]
    assert_close(torch.cat(seen).sort().values, data.x[:, 0].sort().values)


def test_multi_head_with_ewc_remembers_real_digits_and_a_plain_mlp_forgets():
    shared = {"model": "mlp", "hidden_size": 128}
    plain, protected = run(**shared), run(**shared, ewc=True, multi_head=True)
    assert [len(row) for row in plain["error_matrix"]] == [1, 2, 3, 4, 5]
    assert plain["test_error"] > 25 and plain["forgetting"] > 25
    assert protected["test_error"] < 10
    assert run(**shared, joint=True)["test_error"] < 10


@pytest.mark.parametrize("extra", [{}, {"multi_head": True, "adam_state": "new"}, {"ewc": False}])
def test_an_interrupted_run_resumes_after_its_last_task(tiny_mnist, tmp_path, monkeypatch, extra):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    parameters, folder, reports = TINY | extra, tmp_path / "work", []

    def interrupt(done):
        if done > 0.65:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(**parameters, out_dir=folder, progress=interrupt)
    assert run(**parameters, seed=1, out_dir=folder) == run(**parameters, seed=1)
    assert run(**parameters, out_dir=folder, progress=reports.append) == run(**parameters)
    assert reports == pytest.approx([0.7, 0.8, 0.9, 1.0])
    assert not list(folder.iterdir())


def test_forgetting_is_measured_from_each_tasks_best():
    assert forgetting([[4.0], [2.0, 5.0], [10.0, 9.0, 1.0]]) == pytest.approx((8 + 4) / 2)


def test_path_entropy_of_a_uniform_prediction_is_log_classes(small):
    learner = small()
    learner.heads[0].layers[0].weight.zero_()
    for memnet, module in zip(learner.memnets[0], (2, 7), strict=True):
        memnet.layers[-1].weight.zero_()[0, -1, module] = 1
    summary = routing_summary(learner, [Samples(torch.ones(5, 7).byte(), torch.zeros(5))])
    assert summary["path_entropy"][2][7] == pytest.approx(math.log(3))
    assert sum(value is not None for row in summary["path_entropy"] for value in row) == 1
    assert (summary["modules_used"], summary["main_path"]) == ([[1, 1]], [[2, 7]])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"router": "dbi"}, "router cannot be 'dbi': it should be 'dib' or 'rir'"),
        ({"hidden_size": 0}, "hidden_size cannot be 0"),
        ({"hidden_size": 10**6}, "less than or equal to 8192"),
        ({"epochs": 1.5}, "epochs cannot be 1.5"),
        ({"ewc_strength": float("nan")}, "ewc_strength cannot be nan"),
        ({"joint": True}, "joint training needs model: mlp"),
    ],
)
def test_check_names_a_bad_parameter(parameters, message):
    with pytest.raises(ValueError, match=message):
        run.check(**parameters)
