"""The outside peer: Avalanche's EWC on SplitMNIST. Runs in an environment of its own.

    python avalanche_ewc.py EPOCHS STRENGTH DEVICE

It gets its fastest form: tensors in memory instead of PIL images, no logging, and one evaluation.
"""

import gzip
import json
import os
import sys
from pathlib import Path

import numpy as np
import torch
from avalanche.benchmarks import benchmark_from_datasets, with_classes_timeline
from avalanche.benchmarks.scenarios.task_aware import task_incremental_benchmark
from avalanche.benchmarks.utils import as_classification_dataset
from avalanche.models import MultiHeadClassifier, MultiTaskModule
from avalanche.training import EWC
from avalanche.training.plugins import EvaluationPlugin
from torch import nn
from torch.utils.data import TensorDataset


class Network(MultiTaskModule):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(784, 400), nn.ReLU(), nn.Linear(400, 400), nn.ReLU())
        self.heads = MultiHeadClassifier(400, masking=False)

    def forward(self, x: torch.Tensor, task_labels: torch.Tensor) -> torch.Tensor:
        return self.heads(self.body(x), task_labels)


def read(name: str, offset: int) -> torch.Tensor:
    path = Path(os.environ["DOE_DATA"], "mnist", f"{name}-ubyte.gz")
    return torch.tensor(np.frombuffer(gzip.decompress(path.read_bytes()), "u1", offset=offset))


def tasks(split: str, share: float) -> list[tuple[torch.Tensor, torch.Tensor]]:
    x = read(f"{split}-images-idx3", 16).view(-1, 784) / 255
    y = read(f"{split}-labels-idx1", 8).long()
    groups = [(y // 2 == task).nonzero()[:, 0] for task in range(5)]
    groups = [rows[: int(share * len(rows))] for rows in groups]
    return [(x[rows], y[rows] % 2) for rows in groups]


def main(epochs: str, strength: str, device: str) -> None:
    torch.manual_seed(0)
    datasets = []
    for x, y in tasks("train", 0.9):
        dataset = TensorDataset(x, y)
        dataset.targets = y.tolist()
        datasets.append(as_classification_dataset(dataset))
    network = Network()
    strategy = EWC(
        model=network,
        optimizer=torch.optim.Adam(network.parameters()),
        criterion=nn.CrossEntropyLoss(),
        ewc_lambda=float(strength) / 2,  # its penalty has no factor of a half
        train_mb_size=128,
        train_epochs=int(epochs),
        device=device,
        evaluator=EvaluationPlugin(loggers=[]),
    )
    benchmark = task_incremental_benchmark(benchmark_from_datasets(train=datasets))
    for experience in with_classes_timeline(benchmark).train_stream:
        strategy.train(experience)
    with torch.no_grad():
        wrong = [
            (network(x.to(device), task).argmax(1).cpu() != y).float().mean().item()
            for task, (x, y) in enumerate(tasks("t10k", 1))
        ]
    print(json.dumps({"test_error": 100 * sum(wrong) / len(wrong)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
