"""One short training on part of MNIST, by the product or by the baseline. Times are in seconds."""

import importlib.util
import resource
from argparse import Namespace
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from types import ModuleType
from unittest.mock import patch

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from benchmarks.training.commands import READING, STRENGTH
from benchmarks.training.limits import now, step_work
from models.continual import new_learner, settings_for, training_mode
from models.graphs import CAPTURES
from models.tasks import Samples, Task, read_parts
from models.training import BATCH_SIZE, training

EPOCHS = 3
SAMPLES = 4 * BATCH_SIZE  # per task
SAMPLES_WITH_VALIDATION = 569  # of which the baseline trains on 90%
FISHER_COPIES = 21  # makes a task of full SplitMNIST's size


@dataclass(frozen=True)
class Setting:
    system: str  # dib, rir or mlp
    hidden: int
    ewc: bool
    tasks: int = 5


def _data(setting: Setting, count: int, device: str) -> list[Samples]:
    """`count` images for each task. Tasks past the fifth take further images of the same pairs."""
    images = read_parts("mnist")[2]
    tasks = []
    for task in range(setting.tasks):
        rows = (images.labels // 2 == task % 5).nonzero()[0][task // 5 * count :][:count]
        pixels, labels = (torch.tensor(a[rows], device=device) for a in vars(images).values())
        tasks.append(Samples(pixels, labels.long() % 2))
    return tasks


def _peak_megabytes(device: str) -> float:
    if device == "cuda":
        return torch.cuda.max_memory_allocated() / 2**20
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _median_gap(stamps: list[float]) -> float:
    return median(later - earlier for earlier, later in pairwise(stamps))


def _load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location("baseline", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def product(setting: Setting, device: str) -> dict[str, float]:
    system = {"model": "mlp"} if setting.system == "mlp" else {"router": setting.system}
    settings = settings_for(**system, **READING, hidden_size=setting.hidden, ewc=setting.ewc)
    generator, steps = torch.Generator(device).manual_seed(0), []
    with training_mode(torch.device(device)):
        tasks = _data(setting, SAMPLES, device)
        learner = new_learner(settings, Task(*tasks[:3], classes=2))
        for samples in tasks:
            learner.begin_task(generator)
            x, labels = samples.inputs(), samples.labels
            with training(learner, x, labels) as trainer:
                if device in CAPTURES:
                    trainer.capture(CAPTURES[device])
                started = now(device)
                for _ in range(EPOCHS):
                    trainer.epoch(generator)
                steps.append((now(device) - started) / (EPOCHS * len(trainer.sizes)))
                work = step_work(learner)
            if setting.ewc:
                learner.consolidate(x, labels)
        results = {"step": fmean(steps), "growth": steps[-1] / steps[1], **work}
        results["peak"] = _peak_megabytes(device)
        if setting.ewc:
            x, labels = x.repeat(FISHER_COPIES, 1), labels.repeat(FISHER_COPIES)
            stamps = [now(device)]
            for _ in range(3):
                learner.consolidate(x, labels)
                stamps.append(now(device))
            results["fisher"] = _median_gap(stamps) / len(x)
    return results


def baseline(setting: Setting, device: str, path: Path) -> dict[str, float]:
    """The baseline's own `run`, handed less data through its `load`."""
    module, tasks = _load(path), _data(setting, SAMPLES_WITH_VALIDATION, device)
    images = torch.cat([samples.pixels for samples in tasks]) / 255
    labels = torch.cat([2 * task + samples.labels for task, samples in enumerate(tasks)])
    module.load, module.TASKS = lambda split, device: (images, labels), setting.tasks
    options = {"router": setting.system, "hidden_size": setting.hidden, "ewc": setting.ewc}
    options |= {"multi_head": False, "strength": STRENGTH, "epochs": EPOCHS, "seed": 0}
    stamps, grad = [], torch.autograd.grad

    def stamped_grad(*arguments: object, **keywords: object) -> object:
        stamps.append(now(device))  # it calls this once per sample of its Fisher loop, only
        return grad(*arguments, **keywords)

    with patch("torch.autograd.grad", stamped_grad):
        result = module.run(Namespace(**options, device=device))
    return {
        "step": result["ms_per_step"] / 1000,
        "fisher": _median_gap(stamps) if setting.ewc else 0,
        "peak": _peak_megabytes(device),
    }


def plain_mlp(setting: Setting, device: str, path: Path) -> dict[str, float]:
    """The baseline has no MLP learner, so this trains its `mlp` in the same plain way."""
    network = _load(path).mlp(784, setting.hidden, setting.hidden, 2).to(device)
    weights = list(network.parameters())
    anchors: list[tuple[Tensor, Tensor, Tensor]] = []
    steps, fishers = [], []
    for samples in _data(setting, SAMPLES, device):
        x, y, optimizer = samples.pixels / 255, samples.labels, torch.optim.Adam(weights)
        batches = [b for _ in range(EPOCHS) for b in torch.randperm(SAMPLES).split(BATCH_SIZE)]
        started = now(device)
        for rows in batches:
            optimizer.zero_grad()
            penalty = sum((f * (w - optimum).square()).sum() for w, f, optimum in anchors)
            (cross_entropy(network(x[rows]), y[rows]) + STRENGTH / 2 * penalty).backward()
            optimizer.step()
        trained = now(device)
        steps.append((trained - started) / len(batches))
        if setting.ewc:
            fisher = [torch.zeros_like(weight) for weight in weights]
            for row, label in zip(x[:BATCH_SIZE], y[:BATCH_SIZE], strict=True):
                gradients = torch.autograd.grad(cross_entropy(network(row), label), weights)
                for total, gradient in zip(fisher, gradients, strict=True):
                    total.addcmul_(gradient, gradient, value=1 / BATCH_SIZE)
            anchors += [(w, f, w.detach().clone()) for w, f in zip(weights, fisher, strict=True)]
        fishers.append((now(device) - trained) / BATCH_SIZE)
    return {"step": fmean(steps), "fisher": median(fishers), "peak": _peak_megabytes(device)}
