"""The routed layer: each row of a batch goes through the one module chosen for it.

Three forms compute the same three things. With x (batch, inputs + 1), delta (batch, outputs) and
W[m] the matrix of row i's module:

    forward      y[i] = x[i] W[m]
    backward     dx[i] = delta[i] W[m]ᵀ, without the bias row
    gradients    dW[m] = the sum of x[i]ᵀ delta[i] over the rows of module m; zero if it has none

`Sorted` does the least arithmetic and suits a CPU. `Dense` has fixed shapes and never reads a
value on the host, which a CUDA graph needs. `Single` is the case of one module.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from models.layer import Block, Layer
from models.products import padded_rows, product

Gradients = Iterator[tuple[Block, Tensor]]


class _InBatchOrder:
    def gather(self, x: Tensor) -> Tensor:
        return x

    def scatter(self, x: Tensor) -> Tensor:
        return x


class Single(_InBatchOrder):
    """Every row goes through the only module."""

    modules_used = 1

    def forward(self, x: Tensor, layer: Layer) -> Tensor:
        return product(x, layer.matrices[0])

    def backward(self, delta: Tensor, layer: Layer) -> Tensor:
        return product(delta, layer.transposes[0])

    def gradients(self, x: Tensor, delta: Tensor, layer: Layer) -> Gradients:
        yield layer.parts[0], product(x.t(), delta)


class Sorted:
    """Rows are sorted by module, and each module multiplies only its own.

    Groups are padded with rows of zeros, whose deltas are zero too and so add to no gradient.
    """

    def __init__(self, choice: Tensor, modules: int) -> None:
        chosen = choice.numpy()
        counts = np.bincount(chosen, minlength=modules)
        self.modules_used = int(np.count_nonzero(counts))
        self.sizes = [padded_rows(count) for count in counts.tolist()]
        padding = self.sizes - counts
        shift = np.repeat(padding.cumsum() - padding, counts)
        places = np.empty_like(chosen)
        places[chosen.argsort(kind="stable")] = np.arange(len(chosen)) + shift
        self.places = torch.from_numpy(places)

    def gather(self, x: Tensor) -> Tensor:
        """From the batch's order to the one that the products take and give."""
        return x.new_zeros(sum(self.sizes), x.shape[1]).index_copy_(0, self.places, x)

    def scatter(self, x: Tensor) -> Tensor:
        """Back to the batch's order."""
        return x.index_select(0, self.places)

    def forward(self, x: Tensor, layer: Layer) -> Tensor:
        return self._by_module(x, layer.matrices)

    def backward(self, delta: Tensor, layer: Layer) -> Tensor:
        return self._by_module(delta, layer.transposes)

    def gradients(self, x: Tensor, delta: Tensor, layer: Layer) -> Gradients:
        # One module at a time, so that its gradient is used while it is still in the cache.
        groups = x.t().split_with_sizes(self.sizes, 1), delta.split_with_sizes(self.sizes)
        for block, inputs, deltas in zip(layer.parts, *groups, strict=True):
            yield block, product(inputs, deltas)

    def _by_module(self, x: Tensor, matrices: tuple[Tensor, ...]) -> Tensor:
        groups = zip(x.split_with_sizes(self.sizes), matrices, self.sizes, strict=True)
        return torch.cat([product(rows, matrix) for rows, matrix, size in groups if size])


class Dense(_InBatchOrder):
    """Every module multiplies every row, and a mask keeps the chosen results."""

    def __init__(self, choice: Tensor, modules: int) -> None:
        self.choice = choice
        self.mask = choice[:, None] == torch.arange(modules, device=choice.device)
        self.modules_used = self.mask.any(0).sum()

    def forward(self, x: Tensor, layer: Layer) -> Tensor:
        every = torch.einsum("bi,mio->bmo", x, layer.weight)
        return every.take_along_dim(self.choice[:, None, None], 1)[:, 0]

    def backward(self, delta: Tensor, layer: Layer) -> Tensor:
        return torch.einsum("bmo,mio->bi", self._spread(delta), layer.weight[:, :-1])

    def gradients(self, x: Tensor, delta: Tensor, layer: Layer) -> Gradients:
        yield layer.whole, torch.einsum("bi,bmo->mio", x, self._spread(delta)).contiguous()

    def _spread(self, delta: Tensor) -> Tensor:
        """(batch, modules, outputs), zero but at each row's module."""
        return self.mask[:, :, None] * delta[:, None, :]


Routing = Single | Sorted | Dense
SINGLE = Single()
