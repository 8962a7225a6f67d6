"""How fast this machine multiplies and moves memory, and how much of each a step needs."""

import platform
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

from models.learner import Learner
from models.products import product
from models.training import BATCH_SIZE


@dataclass(frozen=True)
class Machine:
    name: str
    flops: float
    bandwidth: float  # bytes per second

    def __str__(self) -> str:
        return (
            f"{self.name}, torch {torch.__version__}: "
            f"{self.flops / 1e9:.0f} GFLOP/s in float32, {self.bandwidth / 1e9:.0f} GB/s"
        )


def now(device: str) -> float:
    """The time, once the device has done what it was given."""
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def _fastest(work: Callable[[], object], device: str) -> float:
    times = []
    for _ in range(10):
        started = now(device)
        work()
        times.append(now(device) - started)
    return min(times)


def measure(device: str) -> Machine:
    size = 4096 if device == "cuda" else 1024
    square = torch.rand(size, size, device=device)
    a, b = torch.rand(2, 50_000_000, device=device)
    seconds = min(_fastest(lambda f=f: f(square, square), device) for f in (product, torch.mm))
    name = torch.cuda.get_device_name() if device == "cuda" else f"one {platform.machine()} core"
    return Machine(name, 2 * size**3 / seconds, 3 * a.nbytes / _fastest(lambda: a.add_(b), device))


def step_work(learner: Learner) -> dict[str, float]:
    """The operations of a step's products, and the bytes that its update must read and write."""
    operations = traffic = 0
    for network in learner.in_training():
        for depth, layer in enumerate(network.layers):
            products = 3 if depth or network is learner.heads[-1] else 2
            operations += products * 2 * BATCH_SIZE * layer.matrices[0].numel()
            traffic += (6 if layer.anchor is None else 8) * layer.weight.nbytes
    return {"operations": operations, "bytes": traffic}
