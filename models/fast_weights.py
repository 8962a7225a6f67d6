"""The fast-weights RNN (Ba et al. 2016) as the trial `models.fast_weights:run`.

Equation numbers are those of the case study: Hernandez 2020, "Design of experiments (DoE) in
machine learning research".
"""

from collections.abc import Callable
from typing import Annotated, Any

import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn

from models.retrieval import DIGITS, SYMBOLS, strings
from models.settings import validated

FAST_RATE = 0.5  # eta
DECAY = 0.95  # lambda
EMBEDDING = READOUT = 100
# Without layer norm the fast term is cubic in the state, and overflows at once from 0.3.
EMBEDDING_SD = 0.1
BATCH_SIZE = 128
MAX_GRADIENT_NORM = 5.0


def recall(past: Tensor, query: Tensor) -> Tensor:
    """A `query` for the matrix A of Eq. 1, as attention over the states that A is made of.

    `past` is (batch, steps, hidden), oldest first; `query` is (batch, hidden).
    """
    ages = torch.arange(past.shape[1] - 1, -1, -1, device=past.device, dtype=past.dtype)
    scores = (past * query[:, None]).sum(2) * (FAST_RATE * DECAY**ages)
    return (scores[:, :, None] * past).sum(1)


class FastWeightsRNN(nn.Module):
    def __init__(self, hidden_size: int, fast_weights: bool, layer_norm: bool, depth: bool) -> None:
        super().__init__()
        self.fast_weights, self.depth = fast_weights, depth
        self.embedding = nn.Parameter(EMBEDDING_SD * torch.randn(SYMBOLS, EMBEDDING))
        self.input = nn.Linear(EMBEDDING, hidden_size)
        self.recurrent = nn.Parameter(0.05 * torch.eye(hidden_size))
        self.norm = nn.LayerNorm(hidden_size) if layer_norm else nn.Identity()
        self.readout = nn.Sequential(
            nn.Linear(hidden_size, READOUT), nn.ReLU(), nn.Linear(READOUT, DIGITS)
        )

    def forward(self, symbols: Tensor) -> Tensor:
        """Eq. 2 with `depth`, Eq. 4 without. In both, A holds the states before the latest."""
        inputs = nn.functional.embedding(symbols.t(), self.input(self.embedding))
        hidden = torch.zeros_like(inputs[0])
        past: list[Tensor] = []
        for step, x in enumerate(inputs.unbind()):
            total = torch.addmm(x, hidden, self.recurrent.t())
            if self.fast_weights and past:
                total = total + recall(torch.stack(past, 1), total.relu() if self.depth else hidden)
            if step:
                past.append(hidden)
            hidden = self.norm(total).relu()
        return self.readout(hidden)


class _Settings(BaseModel):
    """Only checks; the defaults are `run`'s."""

    fast_weights: bool | None = Field(None, strict=True)
    layer_norm: bool | None = Field(None, strict=True)
    depth: bool | None = Field(None, strict=True)
    hidden_size: Annotated[int, Field(ge=1, le=8192, strict=True)] | None = None
    pairs: Annotated[int, Field(ge=1, le=26, strict=True)] | None = None
    epochs: Annotated[int, Field(ge=1, strict=True)] | None = None


def run(
    *,
    fast_weights: bool = True,
    layer_norm: bool = True,
    depth: bool = True,
    hidden_size: int = 64,
    pairs: int = 4,
    epochs: int = 20,
    seed: int = 0,
    device: str = "cpu",
    progress: Callable[[float], None] = lambda done: None,
) -> dict[str, Any]:
    """Train on associative retrieval. Accuracies are in percent, after the last epoch.

    A batch whose gradient overflows is skipped and counted. An overflowed answer is a wrong one.
    """
    torch.manual_seed(seed)
    train, validation, test = ((x.to(device), y.to(device)) for x, y in strings(pairs))
    network = FastWeightsRNN(hidden_size, fast_weights, layer_norm, depth).to(device)
    weights = list(network.parameters())
    optimizer = torch.optim.Adam(weights, fused=True)
    curve, skipped = [], 0
    for epoch in range(epochs):
        batches = torch.randperm(len(train[0]), device=device).split(BATCH_SIZE)
        for rows in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(train[0][rows]), train[1][rows]).backward()
            if nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM, foreach=True).isfinite():
                optimizer.step()
            else:
                skipped += 1
        if skipped >= len(batches):
            raise FloatingPointError(f"training diverged: {skipped} batches have overflowed")
        curve.append(_accuracy(network, *validation))
        progress((epoch + 1) / epochs)
    return {
        "test_accuracy": _accuracy(network, *test),
        "val_accuracy": curve[-1],
        "skipped_steps": skipped,
        "val_accuracy_by_epoch": curve,
    }


def check(**parameters: Any) -> None:
    validated(_Settings, parameters)


run.check = check  # type: ignore[attr-defined]


@torch.no_grad()
def _accuracy(network: FastWeightsRNN, symbols: Tensor, answers: Tensor) -> float:
    logits = torch.cat([network(rows) for rows in symbols.split(4 * BATCH_SIZE)])
    right = (logits.argmax(1) == answers) & logits.isfinite().all(1)
    return 100 * int(right.sum()) / len(answers)
