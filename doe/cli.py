"""The `doe` command. Subcommands come from entry points, so `doe` need not import `analysis`."""

import importlib.metadata
import os
import signal
import sys
from collections.abc import Callable

from doe.errors import InputError, did_you_mean


def main(argv: list[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    commands = {
        point.name: point for point in importlib.metadata.entry_points(group="doe.commands")
    }
    if name in commands:
        return commands[name].load()(rest)
    if name == "--version":
        print("doe", importlib.metadata.version("doe-suite"))
    elif name in ("-h", "--help", "help"):
        print(f"usage: doe {{{','.join(commands)}}} ...\n")
        print("Run a designed experiment, and learn which factors matter. For example:\n")
        print("  doe plan dib_2k3\n  doe run dib_2k3\n  doe effects results/\n")
        print("Each command explains itself with --help.")
    else:
        print(f"doe: there is no command '{name}'.{did_you_mean(name, commands)}", file=sys.stderr)
        return 2
    return 0


def exit_status(command: Callable[[], int]) -> int:
    """Run a command, turning bad input and interruptions into a message and a status."""
    try:
        return command()
    except InputError as error:
        print(error, file=sys.stderr)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        print(f"{error.filename or 'doe'}: {error.strerror or error}.", file=sys.stderr)
    except KeyboardInterrupt:
        print("\nInterrupted. Finished runs are kept; the same command goes on.", file=sys.stderr)
        return 130
    return 2
