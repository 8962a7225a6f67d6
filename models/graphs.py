"""Replay a training step as a CUDA graph, once it has been seen to match the eager step."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Step = Callable[[], None]

# More than one, so that a counter frozen into the graph shows.
_STEPS_COMPARED = 2
_TOLERANCE = 1e-3  # of the distance that the eager steps moved a tensor


class CaptureError(Exception):
    """The step has to run eagerly."""


def cuda_graph(step: Step) -> Step:
    # Libraries set up their workspaces on a stream's first use, which capture does not allow.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    graph = torch.cuda.CUDAGraph()
    try:
        with torch.cuda.stream(stream):
            step()
            with torch.cuda.graph(graph, stream=stream):
                step()
    finally:
        torch.cuda.current_stream().wait_stream(stream)
    return graph.replay


CAPTURES: dict[str, Callable[[Step], Step]] = {"cuda": cuda_graph}  # by device type


def checked_replay(step: Step, state: Sequence[Tensor], capture: Callable[[Step], Step]) -> Step:
    """A replay of `step`, which changes only `state`, in place.

    Raises CaptureError if capture fails or the replay differs. Either way `state` ends as it began.
    """
    before = [tensor.clone() for tensor in state]

    def restore() -> None:
        for tensor, saved in zip(state, before, strict=True):
            tensor.copy_(saved)

    def advance(take_step: Step) -> None:
        restore()
        for _ in range(_STEPS_COMPARED):
            take_step()

    advance(step)
    expected = [tensor.clone() for tensor in state]
    try:
        restore()
        replay = capture(step)
        advance(replay)
        agree = [
            _distance(got, wanted) <= _TOLERANCE * _distance(wanted, start)
            for got, wanted, start in zip(state, expected, before, strict=True)
        ]
    except RuntimeError as error:
        raise CaptureError(f"capture failed: {error}".splitlines()[0]) from error
    finally:
        restore()
    if not torch.stack(agree).all():
        raise CaptureError("the replay differed from the eager step")
    return replay


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).double().norm()
