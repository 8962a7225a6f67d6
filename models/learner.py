"""A body and an output head that learn tasks one after another: the paper's MLP and MHMLP.

models.dib adds routing to this.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from models.adam import Adam
from models.ewc import add_squared_gradients, consolidate
from models.layer import Layer, with_ones
from models.network import Backward, Forward, Network, cross_entropy_delta
from models.routing import SINGLE, Routing
from models.settings import Settings

ROWS_AT_ONCE = 1024  # outside training; bounds memory


@dataclass(frozen=True)
class Batch:
    x: Tensor  # (batch, pixels + 1), ending in a column of ones
    labels: Tensor  # (batch,)
    chance: Tensor  # (batch, 4), uniform on [0, 1): all the randomness that a step may use


def backpropagate(body: Forward, head: Forward, delta: Tensor) -> tuple[Backward, Backward]:
    """Both backward passes, given the loss's gradient with respect to the logits."""
    through_head = head.backward(delta)
    return body.backward(through_head.input_delta()), through_head


class Learner:
    """For each task: `begin_task`, many times `step`, then `consolidate` if EWC is on."""

    modules = 1

    def __init__(self, settings: Settings, pixels: int, classes: int, device: torch.device) -> None:
        self.settings, self.pixels, self.classes, self.device = settings, pixels, classes, device
        hidden = settings.hidden_size
        self.body = Network((pixels, hidden, hidden), device, self.modules, final_relu=True)
        self.heads: list[Network] = []  # one for each task; all the same one unless multi-head
        self.adam = Adam(device)

    def begin_task(self, generator: torch.Generator) -> None:
        self._add_networks(generator)
        if self.settings.adam_state == "new":
            for network in self.in_training():
                network.reset_adam()

    def _add_networks(self, generator: torch.Generator) -> None:
        if not self.heads:
            self.body.initialise(generator)
        if not self.heads or self.settings.multi_head:
            head = Network((self.settings.hidden_size, self.classes), self.device, self.modules)
            self.heads.append(head.initialise(generator))
        else:
            self.heads.append(self.heads[0])

    def in_training(self) -> list[Network]:
        """The networks that a step of the current task changes."""
        return [self.body, self.heads[-1]]

    def readers(self) -> list[Network]:
        """Those of them that read the pixels."""
        return [self.body]

    def state(self) -> list[Tensor]:
        """Every tensor that training changes, or has changed in an earlier task."""
        return [t for network in (self.body, *dict.fromkeys(self.heads)) for t in network.state()]

    def step(self, batch: Batch) -> Tensor:
        """Train on one batch of the current task. Returns its logits."""
        self._count_step()
        body, head = self.infer(batch.x, -1)
        delta = cross_entropy_delta(head.output, batch.labels) / len(batch.x)
        for backward in backpropagate(body, head, delta):
            self._descend(backward)
        self.adam.flush()
        return head.output

    def _count_step(self) -> None:
        torch._foreach_add_([network.step for network in self.in_training()], 1)

    def _descend(self, backward: Backward) -> None:
        for block, gradient in backward.gradients():
            self.adam.add(block, gradient)

    def _routings(self, x: Tensor, task: int) -> list[Routing]:
        return [SINGLE, SINGLE]

    def infer(self, x: Tensor, task: int) -> tuple[Forward, Forward]:
        """The way of `x` through body and head at test time. The head's output is the logits."""
        first, second = self._routings(x, task)
        body = self.body.forward(x, first)
        return body, self.heads[task].forward(with_ones(body.output), second)

    def fisher(self, x: Tensor, labels: Tensor) -> dict[Layer, Tensor]:
        """Eq. 2 on the current task's data, for each layer that all tasks share."""
        shared = self.body.layers + ([] if self.settings.multi_head else self.heads[-1].layers)
        fishers = {layer: torch.zeros_like(layer.weight) for layer in shared}
        for rows, targets in zip(x.split(ROWS_AT_ONCE), labels.split(ROWS_AT_ONCE), strict=True):
            body, head = self.infer(rows, -1)
            for backward in backpropagate(body, head, cross_entropy_delta(head.output, targets)):
                add_squared_gradients(fishers, backward, 1 / len(x))
        return fishers

    def consolidate(self, x: Tensor, labels: Tensor) -> None:
        """Have EWC protect what the current task has learned from `x`."""
        for layer, fisher in self.fisher(x, labels).items():
            consolidate(layer, fisher, self.settings.ewc_strength)
