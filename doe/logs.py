"""The end of a run's log."""

import os
from pathlib import Path

NEXT_ATTEMPT = "--- next attempt ---"


def log_tail(path: Path, lines: int) -> str:
    """The last lines of the last attempt, with a progress bar only in its final state."""
    try:
        with path.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - (1 << 16)))
            text = log.read().decode(errors="replace").rpartition(NEXT_ATTEMPT)[2]
    except OSError:
        return ""
    shown = (line.rstrip().rpartition("\r")[2][:300] for line in text.split("\n"))
    return "\n".join([line for line in shown if line][-lines:])
