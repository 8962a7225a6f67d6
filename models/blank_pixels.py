"""Leave out of a task's training the pixels that are blank in all of its images.

The weights that read such a pixel get no gradient. If Adam has no moments for them and EWC does not
pull on them either, training leaves them exactly as they are. On SplitMNIST that is a sixth of the
first layers, which are most of the work.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from models.layer import Layer
from models.network import Network

_ROUND_TO = 32  # fewer distinct shapes, for which kernels must be generated


@contextmanager
def without_blank_pixels(readers: Sequence[Network], x: Tensor) -> Iterator[Tensor]:
    """Narrow the first layers of the networks that read `x`, and yield `x` narrowed to match."""
    layers = [network.layers[0] for network in readers]
    needed = x.any(0)
    blank = (~needed).nonzero()[:, 0]
    for layer in layers:
        needed[blank] |= _in_motion(layer, blank)
    count = _ROUND_TO * -(-int(needed.sum()) // _ROUND_TO)
    if count >= len(needed):
        yield x
        return
    rows = needed.argsort(descending=True, stable=True)[:count].sort().values
    for network, layer in zip(readers, layers, strict=True):
        network.layers[0] = _narrowed(layer, rows)
    try:
        yield x.gather(1, rows.expand(len(x), -1))
    finally:
        for network, layer in zip(readers, layers, strict=True):
            for whole, part in zip(layer.state(), network.layers[0].state(), strict=True):
                whole.index_copy_(1, rows, part)
            network.layers[0] = layer


def _in_motion(layer: Layer, rows: Tensor) -> Tensor:
    """Which of `rows` a step would change, weights or moments, even without a gradient."""
    forces = [layer.mean[:, rows], layer.square[:, rows]]
    if layer.stiffness is not None and layer.anchor is not None:
        forces.append(layer.stiffness[:, rows] * (layer.weight[:, rows] - layer.anchor[:, rows]))
    return torch.cat(forces).ne(0).any(2).any(0)


def _narrowed(layer: Layer, rows: Tensor) -> Layer:
    return Layer(layer.step, *(tensor[:, rows].contiguous() for tensor in layer.state()))
