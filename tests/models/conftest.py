import gzip
import struct

import numpy as np
import pytest
import torch

from models import dib, mnist
from models.continual import settings_for
from models.layer import with_ones
from models.learner import Batch, Learner

PIXELS, CLASSES = 7, 3


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    torch.set_num_threads(1)
    monkeypatch.delenv("DOE_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")


@pytest.fixture
def small(monkeypatch):
    """Makes small learners, in their first task."""
    monkeypatch.setattr(dib, "ROUTER_WIDTH", 6)
    monkeypatch.setattr(dib, "MEMNET_WIDTH", 5)

    def make(dense=None, device="cpu", **parameters):
        settings = settings_for(**{"hidden_size": 8, **parameters})
        arguments = settings, PIXELS, CLASSES, torch.device(device)
        learner = Learner(*arguments) if settings.model == "mlp" else dib.Modular(*arguments, dense)
        learner.begin_task(torch.Generator("cuda" if device == "cuda" else "cpu").manual_seed(0))
        return learner

    return make


@pytest.fixture
def batch():
    def make(size=12, seed=0, device="cpu"):
        generator = torch.Generator().manual_seed(seed)
        return Batch(
            with_ones(3 * torch.randn(size, PIXELS, generator=generator)).to(device),
            torch.randint(CLASSES, (size,), generator=generator).to(device),
            torch.rand(size, 4, generator=generator).to(device),
        )

    return make


@pytest.fixture
def idx_files():
    """The four files of a tiny data set in MNIST's format, by name."""
    random = np.random.default_rng(0)
    patterns = random.integers(200, size=(10, 4, 4))
    contents = []
    for count in (400, 200):
        labels = (np.arange(count) % 10).astype("u1")
        pixels = (patterns[labels] + random.integers(56, size=(count, 4, 4))).astype("u1")
        contents.append(struct.pack(">4I", 2051, count, 4, 4) + pixels.tobytes())
        contents.append(struct.pack(">2I", 2049, count) + labels.tobytes())
    return dict(zip(mnist.FILES, map(gzip.compress, contents), strict=True))


@pytest.fixture
def tiny_mnist(idx_files, tmp_path, monkeypatch):
    folder = tmp_path / "data" / "mnist"
    folder.mkdir(parents=True)
    for name, content in idx_files.items():
        (folder / name).write_bytes(content)
    monkeypatch.setenv("DOE_DATA", str(folder.parent))
    return folder
