"""Seeding the global generators, torch's too if the trial imports it only while it runs."""

import importlib.abc
import importlib.machinery
import random
import sys
from collections.abc import Sequence
from types import ModuleType

import numpy as np


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
        return
    _TORCH_SEEDER.seed = seed
    if _TORCH_SEEDER not in sys.meta_path:
        sys.meta_path.insert(0, _TORCH_SEEDER)


class _TorchSeeder(importlib.abc.MetaPathFinder):
    seed = 0

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "torch" else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_seed(module: ModuleType) -> None:
            # The import must not use up numbers: later runs in this process will not repeat it.
            states = random.getstate(), np.random.get_state()
            execute(module)
            random.setstate(states[0])
            np.random.set_state(states[1])
            module.manual_seed(self.seed)

        spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec


_TORCH_SEEDER = _TorchSeeder()
