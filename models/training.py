"""The epochs of one task. Data, shuffling and every counter stay on the device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor

from models.blank_pixels import without_blank_pixels
from models.graphs import Step, checked_replay
from models.learner import Batch, Learner

BATCH_SIZE = 128


class Trainer:
    def __init__(self, learner: Learner, x: Tensor, labels: Tensor) -> None:
        self.learner, self.x, self.labels = learner, x, labels
        # A graph replays fixed addresses, so these are only ever changed in place.
        self.order = torch.arange(len(x), device=x.device)
        self.chance = x.new_zeros(len(x), 4)
        self.position = self.order.new_zeros(())
        self.loss = x.new_zeros(())
        full, rest = divmod(len(x), BATCH_SIZE)
        self.sizes = [BATCH_SIZE] * full + [rest] * (rest > 0)
        self.steps: dict[int, Step] = {size: partial(self.step, size) for size in self.sizes}

    def step(self, size: int) -> None:
        """Train on the epoch's next `size` samples."""
        # Wrapping round matters only to the trial steps of `capture` on a tiny task.
        places = (self.position + torch.arange(size, device=self.x.device)) % len(self.x)
        self.position += size
        rows = self.order.index_select(0, places)
        batch = Batch(*(t.index_select(0, rows) for t in (self.x, self.labels, self.chance)))
        logits = self.learner.step(batch)
        self.loss += torch.nn.functional.cross_entropy(logits, batch.labels, reduction="sum")

    def capture(self, capture: Callable[[Step], Step]) -> None:
        """Replace the steps by replays: one for full batches and one for the short last batch.

        Raises CaptureError, and changes nothing, if either fails its check.
        """
        self.chance.uniform_(generator=torch.Generator(self.x.device).manual_seed(0))
        state = [*self.learner.state(), self.position, self.loss]
        self.steps = {
            size: checked_replay(step, state, capture) for size, step in self.steps.items()
        }

    def epoch(self, generator: torch.Generator) -> Tensor:
        """One pass over the data in a new order. Returns the mean cross-entropy."""
        torch.randperm(len(self.x), generator=generator, out=self.order, device=self.x.device)
        self.chance.uniform_(generator=generator)
        self.position.zero_()
        self.loss.zero_()
        for size in self.sizes:
            self.steps[size]()
        return self.loss / len(self.x)


@contextmanager
def training(learner: Learner, x: Tensor, labels: Tensor) -> Iterator[Trainer]:
    """A trainer for the current task. The learner is fit for nothing else until the block ends."""
    with without_blank_pixels(learner.readers(), x) as narrow:
        yield Trainer(learner, narrow, labels)
