"""Dynamic information balancing (Amer and Maul 2019, arXiv:1912.04508), and its control, RIR.

Body and head are each a cell of 10 modules. In training, a router per cell picks each sample's
module, and a MemNet per cell and task learns to imitate it. At test time only the MemNets route.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from models.layer import with_ones
from models.learner import Batch, Learner, backpropagate
from models.network import Backward, Forward, Network, cross_entropy_delta
from models.routing import Dense, Routing, Sorted
from models.settings import Settings

MODULES = 10
ROUTER_WIDTH = 256
MEMNET_WIDTH = 128
EPSILON_MIN = 0.1
EPSILON_DECAY = 0.001


def epsilon(step: Tensor, start: float) -> Tensor:
    """Eq. 7: the chance of a random action."""
    return EPSILON_MIN + (start - EPSILON_MIN) * torch.exp(-EPSILON_DECAY * step)


def joint_fisher(squared_norm: Tensor, cells: Sequence[Backward], batch_size: int) -> Tensor:
    """Eq. 3-4, from the squared norm of the mean cross-entropy's gradient over both cells.

    That gradient is -1/batch_size times the summed log-likelihood's, and is zero in idle modules.
    """
    active = sum(cell.routing.modules_used * cell.network.weights_per_module for cell in cells)
    return squared_norm * batch_size**2 / active


def router_delta(logits: Tensor, action: Tensor, reward: Tensor, softmax: bool) -> Tensor:
    """The gradient of Eq. 6, the sum of (reward - value of the action)², at the logits."""
    values = logits.softmax(1) if softmax else logits
    taken = values.gather(1, action[:, None])
    slope = 2 * (taken - reward)
    if softmax:
        slope = slope * taken
        return (-slope * values).scatter_add_(1, action[:, None], slope)
    return torch.zeros_like(logits).scatter_(1, action[:, None], slope)


@dataclass(frozen=True)
class Decision:
    """One cell's routing of a training batch."""

    action: Tensor  # the module that each sample goes through
    target: Tensor  # what the MemNet is taught
    router: Forward | None  # None under RIR


class Modular(Learner):
    """`dense` picks the GPU's form of the routed layer; by default it follows the device."""

    modules = MODULES

    def __init__(
        self,
        settings: Settings,
        pixels: int,
        classes: int,
        device: torch.device,
        dense: bool | None = None,
    ) -> None:
        super().__init__(settings, pixels, classes, device)
        dense = device.type != "cpu" if dense is None else dense
        self.form: type[Dense | Sorted] = Dense if dense else Sorted
        self.routers = [
            Network((inputs, ROUTER_WIDTH, ROUTER_WIDTH, MODULES), device)
            for inputs in (pixels, settings.hidden_size)
            if settings.router == "dib"
        ]
        self.memnets: list[list[Network]] = []  # by task, then cell
        self.clock = torch.zeros((), device=device)  # t of Eq. 7

    def _add_networks(self, generator: torch.Generator) -> None:
        super()._add_networks(generator)
        if not self.memnets or self.settings.router_state == "new":
            for router in self.routers:
                router.initialise(generator).reset_adam()
        sizes = (self.pixels, MEMNET_WIDTH, MEMNET_WIDTH, MODULES)
        self.memnets.append([Network(sizes, self.device).initialise(generator) for _ in range(2)])
        if self.settings.epsilon_clock == "task":
            self.clock.zero_()

    def in_training(self) -> list[Network]:
        return [*super().in_training(), *self.routers, *self.memnets[-1]]

    def readers(self) -> list[Network]:
        return [self.body, *self.routers[:1], *self.memnets[-1]]

    def state(self) -> list[Tensor]:
        networks = [*self.routers, *(memnet for pair in self.memnets for memnet in pair)]
        return [*super().state(), self.clock, *(t for net in networks for t in net.state())]

    def step(self, batch: Batch) -> Tensor:
        """One pass of Algorithm 1's inner loop. Each of the three losses has its own networks."""
        self._count_step()
        x, size = batch.x, len(batch.x)
        random = (batch.chance[:, :2] * MODULES).long()
        explore = batch.chance[:, 2:] < epsilon(self.clock, self.settings.epsilon_start)
        self.clock += 1

        first = self._decide(0, x, random, explore)
        body = self.body.forward(x, self.form(first.action, MODULES))
        hidden = with_ones(body.output)
        second = self._decide(1, hidden, random, explore)
        head = self.heads[-1].forward(hidden, self.form(second.action, MODULES))

        cells = backpropagate(body, head, cross_entropy_delta(head.output, batch.labels) / size)
        squares = []
        for cell in cells:
            for block, gradient in cell.gradients():
                if self.routers:
                    flat = gradient.view(-1)
                    squares.append(flat.dot(flat))  # before EWC is added to it
                self.adam.add(block, gradient)

        if self.routers:
            load = joint_fisher(torch.stack(squares).sum(), cells, size)
            self._train_routers((first, second), -self.settings.reward_strength * load)  # Eq. 5
        for memnet, decision in zip(self.memnets[-1], (first, second), strict=True):
            memory = memnet.forward(x)
            self._descend(
                memory.backward(cross_entropy_delta(memory.output, decision.target) / size)
            )
        self.adam.flush()
        return head.output

    def _decide(self, cell: int, x: Tensor, random: Tensor, explore: Tensor) -> Decision:
        if not self.routers:
            return Decision(random[:, cell], random[:, cell], None)
        router = self.routers[cell].forward(x)
        greedy = router.output.argmax(1)
        action = torch.where(explore[:, cell], random[:, cell], greedy)
        target = greedy if self.settings.memnet_target == "greedy" else action
        return Decision(action, target, router)

    def _train_routers(self, decisions: Sequence[Decision], reward: Tensor) -> None:
        softmax = self.settings.router_output == "softmax"
        for decision in decisions:
            if router := decision.router:
                delta = router_delta(router.output, decision.action, reward, softmax)
                self._descend(router.backward(delta))

    def paths(self, x: Tensor, task: int) -> list[Tensor]:
        """The module of each cell to which the task's MemNets send each row."""
        return [memnet.forward(x).output.argmax(1) for memnet in self.memnets[task]]

    def _routings(self, x: Tensor, task: int) -> list[Routing]:
        return [self.form(choice, MODULES) for choice in self.paths(x, task)]
