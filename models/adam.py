"""Adam with torch's default settings, fed one block of gradient at a time.

No buffer holds the whole gradient. On a CPU each block is used up while it is in the cache. On a
GPU, where launches are the cost, the whole step's blocks go through one fused call.
"""

import math

import torch
from torch import Tensor

from models.ewc import add_penalty_gradient
from models.layer import Block

_CPU_BATCH_WEIGHTS = 50_000


class Adam:
    """Advance each network's `step`, `add` its gradients, then `flush`."""

    def __init__(self, device: torch.device) -> None:
        self._limit = _CPU_BATCH_WEIGHTS if device.type == "cpu" else math.inf
        self._blocks: list[Block] = []
        self._gradients: list[Tensor] = []
        self._waiting = 0

    def add(self, block: Block, gradient: Tensor) -> None:
        """Take over `gradient`. The block's weights may change at any time from now on."""
        add_penalty_gradient(block, gradient)
        self._blocks.append(block)
        self._gradients.append(gradient)
        self._waiting += gradient.numel()
        if self._waiting >= self._limit:
            self.flush()

    def flush(self) -> None:
        blocks, gradients = self._blocks, self._gradients
        self._blocks, self._gradients, self._waiting = [], [], 0
        if blocks:
            # The kernel behind torch.optim.Adam(fused=True), without its cost per call.
            torch._fused_adam_(
                [block.weight for block in blocks],
                gradients,
                [block.mean for block in blocks],
                [block.square for block in blocks],
                [],
                [block.step for block in blocks],
                lr=1e-3,
                beta1=0.9,
                beta2=0.999,
                weight_decay=0.0,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )
