"""The end of a run's log."""

import os
import re
from pathlib import Path

NEXT_ATTEMPT = "--- next attempt ---"
# After a segfault, the worker's own frames would crowd the trial's output off the screen.
_OUR_FRAMES = re.compile(r'  File ".*doe/trials/function.py", line \d+ in run\n(?s:.*)')


def log_tail(path: Path, lines: int) -> str:
    """The last lines of the last attempt, with a progress bar only in its final state."""
    try:
        with path.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - (1 << 16)))
            text = log.read().decode(errors="replace").rpartition(NEXT_ATTEMPT)[2]
    except OSError:
        return ""
    text = _OUR_FRAMES.sub("", text)
    shown = (line.rstrip().rpartition("\r")[2][:300] for line in text.split("\n"))
    return "\n".join([line for line in shown if line][-lines:])
