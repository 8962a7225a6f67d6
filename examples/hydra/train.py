"""Noisy gradient descent on a badly scaled bowl, as a Hydra program (pip install hydra-core)."""

import json
import random
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig


@hydra.main(config_path=".", config_name="config", version_base=None)
def main(config: DictConfig) -> None:
    random.seed(config.seed)
    loss = 0.0
    for curvature in (0.1, 1.0, 10.0):
        x, velocity = 5.0, 0.0
        for _ in range(config.steps):
            gradient = curvature * x + random.gauss(0, 1)
            velocity = gradient + (0.9 * velocity if config.optimiser.momentum else 0)
            x -= config.optimiser.lr * velocity
        loss += curvature * x**2 / 2
    Path(HydraConfig.get().runtime.output_dir, "metrics.json").write_text(
        json.dumps({"loss": loss})
    )


if __name__ == "__main__":
    main()
