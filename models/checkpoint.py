"""Keep a long run's finished tasks, so that a retry starts after the last one."""

import hashlib
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor

SECONDS_BETWEEN_SAVES = 60.0  # so that short runs pay nothing


@dataclass
class History:
    """What the finished tasks have produced."""

    errors: list[list[float]] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    step_form: str = "eager"


class Checkpoint:
    """A file in `folder` that only the same run, under the same code, reads back."""

    def __init__(self, folder: Path, run: str) -> None:
        digest = hashlib.sha256(f"{run} {torch.__version__} {torch.get_num_threads()}".encode())
        for source in sorted(Path(__file__).parent.glob("*.py")):
            digest.update(source.read_bytes())
        self.path = folder / f"checkpoint-{digest.hexdigest()[:16]}.pt"
        self._saved_at = time.monotonic()

    def load(self) -> tuple[History, list[Tensor]]:
        """The history and the learner's state; both empty if nothing was saved."""
        if not self.path.exists():
            return History(), []
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        return History(**saved["history"]), saved["state"]

    def save_if_due(self, history: History, state: list[Tensor]) -> None:
        if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            partial = self.path.with_suffix(".partial")
            torch.save({"history": asdict(history), "state": state}, partial)
            partial.replace(self.path)
            self._saved_at = time.monotonic()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
