"""Read a design, plan its runs, execute them and store the records."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from doe.api import run_study

__all__ = ["run_study"]


def __getattr__(name: str) -> Any:
    # Workers and the analysis import this package too, and should not pay for the coordinator.
    if name == "run_study":
        from doe.api import run_study

        return run_study
    raise AttributeError(f"module 'doe' has no attribute '{name}'")
