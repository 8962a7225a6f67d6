"""What is measured of a learner: errors, and how its MemNets spread the tasks over modules."""

from collections.abc import Sequence

import torch
from torch import Tensor

from models.dib import MODULES, Modular
from models.learner import ROWS_AT_ONCE, Learner
from models.tasks import Samples

USED_SHARE = 0.01  # a task uses a module if it sends it at least this share of its samples


def _logits(learner: Learner, x: Tensor, task: int) -> Tensor:
    return torch.cat([learner.infer(rows, task)[1].output for rows in x.split(ROWS_AT_ONCE)])


def error(learner: Learner, samples: Samples, task: int) -> float:
    """Percent misclassified, with the head and MemNets of `task`."""
    logits = _logits(learner, samples.inputs(), task)
    if not logits.isfinite().all():
        raise FloatingPointError("training diverged: the outputs are not finite")
    return 100 * int((logits.argmax(1) != samples.labels).sum()) / len(logits)


def forgetting(errors: Sequence[Sequence[float]]) -> float:
    """Final error minus the lowest before that, averaged over all tasks but the last.

    This is the measure of Chaudhry et al. 2018. `errors[t][i]` is task i's after training task t.
    """
    *earlier, final = errors
    rises = [final[i] - min(row[i] for row in earlier[i:]) for i in range(len(earlier))]
    return sum(rises) / len(rises) if rises else 0.0


def routing_summary(learner: Modular, tests: Sequence[Samples]) -> dict[str, object]:
    """The entropy of the predictions on each path (Fig. 4), and the modules that each task uses."""
    paths, entropies, shares = [], [], []
    for task, samples in enumerate(tests):
        x = samples.inputs()
        choices = [choice.cpu() for choice in learner.paths(x, task)]
        paths.append(choices[0] * MODULES + choices[1])
        entropies.append(torch.special.entr(_logits(learner, x, task).softmax(1)).sum(1).cpu())
        shares.append(torch.stack([c.bincount(minlength=MODULES) / len(x) for c in choices]))
    path, entropy = torch.cat(paths), torch.cat(entropies).double()
    means = path.bincount(entropy, MODULES**2) / path.bincount(minlength=MODULES**2)
    used = (torch.stack(shares) >= USED_SHARE).sum(2)
    return {
        "entropy_per_path": float(means.nanmean()),
        "modules_per_task": float(used.double().mean()),
        "path_entropy": [
            [None if mean.isnan() else float(mean) for mean in row]
            for row in means.view(MODULES, MODULES)
        ],
        "modules_used": used.tolist(),
        "main_path": torch.stack(shares).argmax(2).tolist(),
    }
