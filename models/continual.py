"""The continual-learning trial, `models.continual:run`. docs/dib.md explains its parameters."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from models.checkpoint import Checkpoint, History
from models.dib import Modular
from models.evaluation import error, forgetting, routing_summary
from models.graphs import CAPTURES, CaptureError
from models.learner import Learner
from models.settings import Settings, read_settings
from models.tasks import Task, joined, load_tasks, read_parts
from models.training import Trainer, training


def run(
    *,
    model: str = "modular",
    router: str = "dib",
    ewc: bool = False,
    multi_head: bool = False,
    hidden_size: int | None = None,
    ewc_strength: float = 1e4,
    reward_strength: float | None = None,
    dataset: str = "mnist-5k",
    scenario: str = "split",
    epochs: int = 20,
    joint: bool = False,
    router_output: str = "logits",
    epsilon_start: float = 0.0,
    epsilon_clock: str = "task",
    adam_state: str = "kept",
    memnet_target: str = "taken",
    router_state: str = "new",
    seed: int = 0,
    device: str = "cpu",
    out_dir: str | Path | None = None,
    progress: Callable[[float], None] = lambda done: None,
) -> dict[str, Any]:
    """Train on each task in turn. Errors are in percent, averaged over tasks after the last."""
    settings = settings_for(**locals())
    place = torch.device(device)
    checkpoint = Checkpoint(Path(out_dir), f"{settings} {seed} {place.type}") if out_dir else None
    with training_mode(place):
        tasks = load_tasks(settings.dataset, settings.scenario, place)
        learner = new_learner(settings, tasks[0])
        history = _learn(learner, tasks, seed, checkpoint, progress)
        results = _results(learner, tasks, history)
    if checkpoint:
        checkpoint.remove()
    return results


def settings_for(**parameters: Any) -> Settings:
    """The settings of `run(**parameters)`."""
    arguments = inspect.signature(run).bind(**parameters)
    arguments.apply_defaults()
    return read_settings({name: arguments.arguments[name] for name in Settings.model_fields})


def check(**parameters: Any) -> None:
    """Refuse bad parameters and missing or damaged data before any run starts."""
    read_parts(settings_for(**parameters).dataset)


def cost(**parameters: Any) -> float:
    """Roughly proportional to a run's time, so that a study can start its longest runs first."""
    settings = settings_for(**parameters)
    weights = settings.hidden_size * (784 + settings.hidden_size) * (1.4 if settings.ewc else 1)
    routing = 0 if settings.model == "mlp" else 3e5 if settings.router == "dib" else 1.5e5
    return settings.epochs * (weights + routing)


run.check = check  # type: ignore[attr-defined]
run.cost = cost  # type: ignore[attr-defined]


@contextmanager
def training_mode(device: torch.device) -> Iterator[None]:
    # Adam's moments of idle weights decay into denormal numbers, which many processors crawl on.
    torch.set_flush_denormal(True)
    try:
        with (
            torch.inference_mode(),
            torch.cuda.device(device) if device.type == "cuda" else nullcontext(),
        ):
            yield
    finally:
        torch.set_flush_denormal(False)


def new_learner(settings: Settings, task: Task) -> Learner:
    system = Modular if settings.model == "modular" else Learner
    return system(settings, task.train.pixels.shape[1], task.classes, task.train.pixels.device)


def _learn(
    learner: Learner,
    tasks: Sequence[Task],
    seed: int,
    checkpoint: Checkpoint | None,
    progress: Callable[[float], None],
) -> History:
    settings = learner.settings
    lessons = [task.train for task in tasks]
    if settings.joint:
        lessons = [joined(lessons)]
    history, saved = checkpoint.load() if checkpoint else (History(), [])
    finished = len(history.errors)
    # A stream for each task, so that a resumed run draws what an unbroken one would.
    seeds = np.random.SeedSequence(seed).generate_state(len(lessons))
    for number, samples in enumerate(lessons):
        generator = torch.Generator(learner.device).manual_seed(int(seeds[number]))
        learner.begin_task(generator)
        if number < finished - 1:
            continue
        x, last = samples.inputs(), number == len(lessons) - 1
        if number == finished - 1:
            if settings.ewc:
                learner.consolidate(x[:1], samples.labels[:1])  # makes room for EWC's state
            torch._foreach_copy_(learner.state(), [t.to(learner.device) for t in saved])
            continue

        with training(learner, x, samples.labels) as trainer:
            _use_graph(trainer, history)
            for epoch in range(settings.epochs):
                history.losses.append(float(trainer.epoch(generator)))
                progress((number + (epoch + 1) / settings.epochs) / len(lessons))

        seen = tasks if last else tasks[: number + 1]
        history.errors.append([error(learner, t.test, min(i, number)) for i, t in enumerate(seen)])
        if settings.ewc and not last:
            learner.consolidate(x, samples.labels)
        if checkpoint and not last:
            checkpoint.save_if_due(history, learner.state())
    return history


def _use_graph(trainer: Trainer, history: History) -> None:
    """Capture the step if the device can, unless that has already failed in this run."""
    capture = CAPTURES.get(trainer.x.device.type)
    if capture and not history.step_form.startswith("eager: "):
        try:
            trainer.capture(capture)
            history.step_form = "cuda graph"
        except CaptureError as reason:
            history.step_form = f"eager: {reason}, in task {len(history.errors) + 1}"


def _results(learner: Learner, tasks: Sequence[Task], history: History) -> dict[str, Any]:
    last = len(learner.heads) - 1  # joint training has one head for all tasks
    results = {
        "test_error": fmean(history.errors[-1]),
        "val_error": fmean(error(learner, t.validation, min(i, last)) for i, t in enumerate(tasks)),
        "forgetting": forgetting(history.errors),
        "error_matrix": history.errors,
        "error_after_task": [fmean(row) for row in history.errors],
        "train_loss": history.losses,
        "step_form": history.step_form,
    }
    if isinstance(learner, Modular):
        results |= routing_summary(learner, [task.test for task in tasks])
    return results
