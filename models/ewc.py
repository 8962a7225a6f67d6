"""Elastic weight consolidation (Kirkpatrick et al. 2017), with the exact per-sample Fisher.

The penalty is strength/2 times the sum over past tasks t of F_t (theta - theta_t)². Its gradient
equals stiffness * (theta - anchor), where stiffness is strength times the sum of the F_t and anchor
is the F_t-weighted mean of the theta_t. So a step costs the same after any number of tasks. Keeping
the sum of F_t theta_t instead of the mean would cancel badly in float32 at large strengths.
"""

from torch import Tensor

from models.layer import Block, Layer
from models.network import Backward


def add_squared_gradients(fishers: dict[Layer, Tensor], backward: Backward, share: float) -> None:
    """Eq. 2: add each row's own squared gradient, times `share`, for the layers in `fishers`.

    One row's gradient is the outer product of its input and its delta, so the sum of the squares
    is (input²)ᵀ(delta²): one product, and exact.
    """
    layers = backward.network.layers
    for x, delta, layer in zip(backward.inputs, backward.deltas, layers, strict=True):
        if layer in fishers:
            blocks = backward.routing.gradients(x * x, delta * delta, layer)
            for index, (_, squares) in enumerate(blocks):
                fishers[layer].view(-1, *squares.shape)[index].add_(squares, alpha=share)


def consolidate(layer: Layer, fisher: Tensor, strength: float) -> None:
    """Add a penalty that holds the layer's weights where they are now. Takes over `fisher`."""
    added = fisher.mul_(strength)
    if layer.stiffness is None or layer.anchor is None:
        layer.set_penalty(added, layer.weight.clone())
    else:
        layer.stiffness.add_(added)
        layer.anchor.lerp_(layer.weight, added.div_(layer.stiffness).nan_to_num_(0.0))


def add_penalty_gradient(block: Block, gradient: Tensor) -> None:
    if block.stiffness is not None and block.anchor is not None:
        gradient.addcmul_(block.stiffness, block.weight - block.anchor)
