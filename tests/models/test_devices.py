"""The GPU's form of the step, and the guard round its CUDA graph."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from models.continual import run
from models.graphs import CAPTURES, CaptureError, cuda_graph
from models.training import Trainer

gpu = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]
SYSTEMS = [{}, {"router": "rir"}, {"router_output": "softmax"}, {"model": "mlp"}]


def on_gpu(test):
    return gpu[0](gpu[1](test))


def trainer_with_ewc(learner, data):
    learner.consolidate(data.x, data.labels)
    return Trainer(learner, data.x, data.labels)


def train(trainer, epochs=2):
    generator = torch.Generator(trainer.x.device).manual_seed(3)
    losses = [trainer.epoch(generator) for _ in range(epochs)]
    return [*losses, *trainer.learner.state()]


def record_operations(step):
    """Stands in for a CUDA graph: replays the same kernels on the same tensors, without Python."""
    tape = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            assert function is not torch.ops.aten._local_scalar_dense.default, "a host sync"
            result = function(*args, **(kwargs or {}))
            tape.append((function, args, kwargs or {}, result))
            return result

    with Recorder():
        step()

    def replay():
        for function, args, kwargs, result in tape:
            fresh = function(*args, **kwargs)
            if not function.is_view and not function._schema.is_mutable:
                for old, new in zip(*map(as_tuple, (result, fresh)), strict=True):
                    old.copy_(new)

    return replay


def as_tuple(value):
    return value if isinstance(value, tuple | list) else (value,)


@pytest.mark.parametrize("parameters", SYSTEMS[:3], ids=str)
def test_the_gpu_form_gives_the_cpu_forms_results(small, batch, parameters):
    cpu_form, gpu_form = (
        train(trainer_with_ewc(small(dense, ewc=True, **parameters), batch(300)))
        for dense in (False, True)
    )
    assert_close(gpu_form, cpu_form, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("parameters", SYSTEMS, ids=str)
def test_the_step_and_fisher_run_on_the_meta_device(small, batch, parameters):
    """Meta tensors have no values, so any host sync or data-dependent shape raises."""
    learner = small(device="meta", ewc=True, **parameters)
    trainer = trainer_with_ewc(learner, batch(150, device="meta"))
    assert trainer.epoch(torch.Generator()).is_meta
    assert all(tensor.is_meta for tensor in learner.state())


@pytest.mark.parametrize("parameters", SYSTEMS, ids=str)
@pytest.mark.parametrize("samples", [300, 256, 5])
def test_replaying_recorded_kernels_equals_eager_training(small, batch, parameters, samples):
    eager, replayed = (
        trainer_with_ewc(small(True, ewc=True, **parameters), batch(samples)) for _ in range(2)
    )
    replayed.capture(record_operations)
    assert_close(train(replayed), train(eager), rtol=0, atol=0)


def failing_capture(step):
    step()
    raise RuntimeError("operation not permitted when stream is capturing\nmore detail")


@pytest.mark.parametrize(
    ("capture", "reason"),
    [
        (failing_capture, "^capture failed: operation not permitted when stream is capturing$"),
        (lambda step: lambda: None, "differed"),
        (lambda step: lambda: (step(), step()), "differed"),
    ],
)
def test_a_bad_capture_leaves_training_as_it_was(small, batch, capture, reason):
    untouched, tried = (trainer_with_ewc(small(True, ewc=True), batch(300)) for _ in range(2))
    with pytest.raises(CaptureError, match=reason):
        tried.capture(capture)
    assert_close(train(tried), train(untouched), rtol=0, atol=0)


def test_a_run_goes_on_eagerly_after_a_failed_capture_and_says_so(tiny_mnist, monkeypatch):
    parameters = {"dataset": "mnist", "hidden_size": 8, "epochs": 1, "ewc": True}
    expected = run(**parameters)
    monkeypatch.setitem(CAPTURES, "cpu", failing_capture)
    results = run(**parameters)
    assert results.pop("step_form").startswith("eager: capture failed: operation not permitted")
    assert expected.pop("step_form") == "eager"
    assert results == expected


@on_gpu
@pytest.mark.parametrize("parameters", SYSTEMS, ids=str)
def test_a_cuda_graph_trains_as_the_eager_step_does(small, batch, parameters):
    eager, replayed = (
        trainer_with_ewc(small(device="cuda", ewc=True, **parameters), batch(300, device="cuda"))
        for _ in range(2)
    )
    replayed.capture(cuda_graph)
    assert_close(train(replayed), train(eager), rtol=1e-3, atol=1e-4)


@on_gpu
@pytest.mark.parametrize("parameters", SYSTEMS, ids=str)
def test_gpu_steps_agree_with_cpu_steps(small, batch, parameters):
    cpu, cuda = (small(device=device, ewc=True, **parameters) for device in ("cpu", "cuda"))
    for source, target in zip(cpu.state(), cuda.state(), strict=True):
        target.copy_(source)
    for learner in (cpu, cuda):
        for seed in range(4):
            data = batch(64, seed, learner.device)
            learner.step(data)
            learner.consolidate(data.x, data.labels)
    assert_close(cuda.state(), cpu.state(), rtol=1e-3, atol=1e-4, check_device=False)


@on_gpu
def test_a_failed_cuda_capture_leaves_the_gpu_usable(small, batch):
    untouched, tried = (
        trainer_with_ewc(small(device="cuda", ewc=True), batch(300, device="cuda"))
        for _ in range(2)
    )
    with pytest.raises(CaptureError):
        tried.capture(lambda step: cuda_graph(lambda: (step(), tried.loss.item())))
    assert_close(train(tried), train(untouched), rtol=1e-3, atol=1e-4)


@on_gpu
def test_a_whole_gpu_run_uses_graphs_and_learns():
    results = run(ewc=True, multi_head=True, ewc_strength=1e7, hidden_size=128, device="cuda")
    assert results["step_form"] == "cuda graph"
    assert results["test_error"] < 10
