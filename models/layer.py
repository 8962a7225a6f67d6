"""One linear layer of every module in a cell, with all that training keeps about its weights."""

from dataclasses import dataclass

import torch
from torch import Tensor


def with_ones(x: Tensor) -> Tensor:
    """Append the column of ones that multiplies a layer's bias."""
    return torch.cat((x, x.new_ones(len(x), 1)), 1)


@dataclass(frozen=True)
class Block:
    """Weights that are updated together, and views of their training state."""

    weight: Tensor
    mean: Tensor  # Adam's first moment
    square: Tensor  # Adam's second moment
    step: Tensor  # Adam's step count
    stiffness: Tensor | None  # EWC's strength times the Fisher, summed over past tasks
    anchor: Tensor | None  # where EWC pulls to


class Layer:
    """`weight` is (modules, inputs + 1, outputs). Its last row is the bias.

    With the bias inside the matrix, output, gradient and Fisher are each a single product.
    """

    def __init__(
        self,
        step: Tensor,
        weight: Tensor,
        mean: Tensor,
        square: Tensor,
        stiffness: Tensor | None = None,
        anchor: Tensor | None = None,
    ) -> None:
        self.step, self.weight, self.mean, self.square = step, weight, mean, square
        # Slicing costs as much as a small product, so the views that each step needs are kept.
        self.matrices = self.weight.unbind()
        self.transposes = self.weight[:, :-1].mT.unbind()
        self.set_penalty(stiffness, anchor)

    def initialise(self, generator: torch.Generator) -> None:
        """Draw weights and bias as torch.nn.Linear does."""
        bound = (self.weight.shape[1] - 1) ** -0.5
        self.weight.uniform_(-bound, bound, generator=generator)

    def set_penalty(self, stiffness: Tensor | None, anchor: Tensor | None) -> None:
        """From now on, add stiffness * (weight - anchor) to the gradient."""
        self.stiffness, self.anchor = stiffness, anchor
        self.whole = self._block(slice(None))
        self.parts = [self._block(module) for module in range(len(self.weight))]

    def state(self) -> list[Tensor]:
        """Every tensor that training changes, in the constructor's order."""
        tensors = [self.weight, self.mean, self.square, self.stiffness, self.anchor]
        return [tensor for tensor in tensors if tensor is not None]

    def _block(self, index: int | slice) -> Block:
        return Block(
            self.weight[index],
            self.mean[index],
            self.square[index],
            self.step,
            None if self.stiffness is None else self.stiffness[index],
            None if self.anchor is None else self.anchor[index],
        )
