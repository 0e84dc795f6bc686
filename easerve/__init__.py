"""What the trainer and the service share: the model, its registry, state and settings."""

from typing import TYPE_CHECKING, Any

from easerve.errors import EaserveError

if TYPE_CHECKING:
    from easerve.loading import load

__all__ = ["EaserveError", "load"]


def __getattr__(name: str) -> Any:
    """`load` is imported when it is asked for, so that the command starts without NumPy."""
    if name != "load":
        raise AttributeError(name)
    from easerve.loading import load

    return load
