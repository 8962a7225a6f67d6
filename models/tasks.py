"""A data set as a sequence of tasks (section 4.1 of the paper).

The validation split and the permutations are the same in every run, whatever its seed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from models import mnist
from models.mnist import Images

VALIDATION_SHARE = 0.1
PERMUTED_TASKS = 10


@dataclass(frozen=True)
class Samples:
    pixels: Tensor  # (samples, pixels), uint8
    labels: Tensor
    permutation: Tensor | None = None  # applied on use, so that permuted tasks share `pixels`

    def permuted_pixels(self) -> Tensor:
        return self.pixels if self.permutation is None else self.pixels[:, self.permutation]

    def inputs(self) -> Tensor:
        """Pixels scaled to 0..1, and the column of ones."""
        return torch.nn.functional.pad(self.permuted_pixels(), (0, 1), value=255).float().div_(255)


@dataclass(frozen=True)
class Task:
    train: Samples
    validation: Samples
    test: Samples
    classes: int


def load_tasks(dataset: str, scenario: str, device: torch.device) -> tuple[Task, ...]:
    """The tasks, on `device`. A worker reads a data set once for all of its runs."""
    parts = read_parts(dataset)
    if scenario == "split":
        return tuple(_task([_pair(part, pair) for part in parts], 2, device) for pair in range(5))
    first = _task(parts, 10, device)
    # RandomState, unlike numpy's newer generators, promises the same numbers in every version.
    random = np.random.RandomState(0)
    tasks = [first]
    for _ in range(PERMUTED_TASKS - 1):
        order = torch.from_numpy(random.permutation(first.train.pixels.shape[1])).to(device)
        splits = [
            replace(s, permutation=order) for s in (first.train, first.validation, first.test)
        ]
        tasks.append(Task(splits[0], splits[1], splits[2], 10))
    return tuple(tasks)


def read_parts(dataset: str) -> Sequence[Images]:
    """Training, validation and test images. Classes 2t and 2t + 1 make split task t."""
    return _read_parts(dataset, mnist.data_folder(dataset))


@lru_cache(maxsize=4)
def _read_parts(dataset: str, folder: Path | None) -> Sequence[Images]:
    if dataset == "iwildcam":
        from models import iwildcam

        return iwildcam.load(folder)
    train, test = mnist.load(dataset)
    random = np.random.RandomState(0)
    held_out = np.zeros(len(train.labels), bool)
    for label in range(10):
        rows = random.permutation(np.flatnonzero(train.labels == label))
        held_out[rows[: round(VALIDATION_SHARE * len(rows))]] = True
    return train[~held_out], train[held_out], test


def joined(parts: Sequence[Samples]) -> Samples:
    pixels = torch.cat([part.permuted_pixels() for part in parts])
    return Samples(pixels, torch.cat([part.labels for part in parts]))


def _pair(images: Images, pair: int) -> Images:
    chosen = images[images.labels // 2 == pair]
    return Images(chosen.pixels, chosen.labels % 2)


def _task(parts: Sequence[Images], classes: int, device: torch.device) -> Task:
    train, validation, test = (
        Samples(torch.tensor(p.pixels, device=device), torch.tensor(p.labels, device=device).long())
        for p in parts
    )
    return Task(train, validation, test, classes)
