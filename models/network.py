"""A cell of equal ReLU networks, with its backward pass written out.

An ordinary MLP is a cell of one module. Autograd is not used, because EWC's Fisher needs each
layer's inputs and deltas, and because on a CPU its bookkeeping costs more than the products.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from models.layer import Layer, with_ones
from models.routing import SINGLE, Gradients, Routing


class Network:
    """`modules` MLPs with the layer widths `sizes`."""

    def __init__(
        self,
        sizes: Sequence[int],
        device: torch.device,
        modules: int = 1,
        final_relu: bool = False,
    ) -> None:
        self.step = torch.zeros((), device=device)
        self.layers = [
            Layer(self.step, *(self.step.new_zeros(modules, inputs + 1, outputs) for _ in range(3)))
            for inputs, outputs in pairwise(sizes)
        ]
        self.final_relu = final_relu
        self.weights_per_module = sum(layer.matrices[0].numel() for layer in self.layers)

    def initialise(self, generator: torch.Generator) -> "Network":
        for layer in self.layers:
            layer.initialise(generator)
        return self

    def reset_adam(self) -> None:
        self.step.zero_()
        for layer in self.layers:
            layer.mean.zero_()
            layer.square.zero_()

    def state(self) -> list[Tensor]:
        """Every tensor that training changes."""
        return [self.step, *(tensor for layer in self.layers for tensor in layer.state())]

    def forward(self, x: Tensor, routing: Routing = SINGLE) -> "Forward":
        """`x` is (batch, inputs + 1), and ends in a column of ones."""
        inputs = [routing.gather(x)]
        for layer in self.layers[:-1]:
            inputs.append(with_ones(routing.forward(inputs[-1], layer).relu_()))
        output = routing.scatter(routing.forward(inputs[-1], self.layers[-1]))
        return Forward(self, routing, inputs, output.relu_() if self.final_relu else output)


@dataclass(frozen=True)
class Forward:
    """A batch's way through a network."""

    network: Network
    routing: Routing
    inputs: list[Tensor]  # of each layer, in the routing's order
    output: Tensor  # in the batch's order

    def backward(self, delta: Tensor) -> "Backward":
        """`delta` is the loss's gradient with respect to `output`."""
        if self.network.final_relu:
            delta = _through_relu(delta, self.output)
        deltas = [self.routing.gather(delta)]
        for layer, x in zip(self.network.layers[:0:-1], self.inputs[:0:-1], strict=True):
            deltas.insert(0, _through_relu(self.routing.backward(deltas[0], layer), x[:, :-1]))
        return Backward(self.network, self.routing, self.inputs, deltas)


@dataclass(frozen=True)
class Backward:
    """Each layer's inputs, and the loss's gradient with respect to its linear outputs."""

    network: Network
    routing: Routing
    inputs: list[Tensor]
    deltas: list[Tensor]

    def input_delta(self) -> Tensor:
        """The loss's gradient with respect to the network's input."""
        return self.routing.scatter(self.routing.backward(self.deltas[0], self.network.layers[0]))

    def gradients(self) -> Gradients:
        """The loss's gradient for each block of weights."""
        for x, delta, layer in zip(self.inputs, self.deltas, self.network.layers, strict=True):
            yield from self.routing.gradients(x, delta, layer)


def _through_relu(delta: Tensor, activation: Tensor) -> Tensor:
    return torch.ops.aten.threshold_backward.default(delta, activation, 0)


def cross_entropy_delta(logits: Tensor, labels: Tensor) -> Tensor:
    """The gradient of each row's own cross-entropy with respect to its logits."""
    minus_one = logits.new_full((len(logits), 1), -1.0)
    return logits.softmax(1).scatter_add_(1, labels[:, None], minus_one)
