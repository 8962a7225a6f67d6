"""What a running study shows on stderr: a bar in a terminal, and lines in a log."""

import sys
import time
from typing import Any

from doe.timing import clock

BAR_SECONDS = 0.2
LINE_SECONDS = 15


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._live = not quiet and sys.stderr.isatty()
        self._bar: Any = None
        self._start = self._shown = time.monotonic()

    def say(self, message: str) -> None:
        """Say something at once, even when quiet."""
        if self._bar:
            self._bar.console.out(message, highlight=False)
        else:
            print(message, file=sys.stderr, flush=True)

    def note(self, message: str) -> None:
        if not self._quiet:
            self.say(message)

    @property
    def due(self) -> bool:
        # A week's log should not be all progress: lines thin out as the study goes on.
        pause = BAR_SECONDS if self._live else max(LINE_SECONDS, self.elapsed / 50)
        return not self._quiet and time.monotonic() - self._shown > pause

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def show(self, done: int, partly: float, total: int, failed: int, left: float | None) -> None:
        self._shown = time.monotonic()
        parts = [f"{done}/{total} runs", f"{failed} failed" * bool(failed)]
        parts += [
            f"{clock(self.elapsed)} gone",
            "" if left is None else f"about {clock(left)} left",
        ]
        text = ", ".join(filter(None, parts))
        if not self._live:
            self.say(text)
            return
        self._bar = self._bar or _start_bar()
        task = self._bar.task_ids[0]
        self._bar.update(task, completed=done + partly, total=total, description=text, refresh=True)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _start_bar() -> Any:
    from rich import console, progress

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
    )
    bar.add_task("")
    bar.start()
    return bar
