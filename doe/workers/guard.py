"""Ends a worker and all that it started.

Run as a script, it waits until its standard input closes and then does so. The coordinator holds
the other end of that pipe, so this happens even after `kill -9`, and even if the worker hangs.
"""

import contextlib
import os
import signal
import sys


def kill_tree(pid: int) -> None:
    import psutil  # late, so that a waiting guard stays small

    with contextlib.suppress(psutil.Error):
        worker = psutil.Process(pid)
        # Launchers such as torchrun put their children in sessions of their own.
        for process in [worker, *worker.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.kill()
    kill_group(pid)


def kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill_tree(int(sys.argv[1]))
