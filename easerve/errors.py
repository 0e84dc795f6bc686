"""Errors that a user can act on. Each message says what to change."""

from collections.abc import Iterable, Mapping
from typing import Any


class EaserveError(Exception):
    """Shown as a message, never as a traceback."""


class SettingsError(EaserveError):
    """A setting, option or parameter is wrong."""


class DataError(EaserveError):
    """An input cannot be read, or holds nothing to learn from."""


class FitError(EaserveError):
    """The solver gave no usable weights."""


class ModelError(EaserveError):
    """A model version is missing, damaged or in an unknown format."""


class RejectedError(EaserveError):
    """A new version may not replace the current one. It is kept, unless it has no `version`."""

    def __init__(self, version: str | None, reasons: list[str]) -> None:
        self.version, self.why = version, f"The new model was rejected. {' '.join(reasons)}"
        advice = f" To use it all the same: easerve models promote {version}" if version else ""
        super().__init__(self.why + advice)


class CatalogueRejectedError(EaserveError):
    """An items file may not replace the current catalogue."""

    def __init__(self, reasons: list[str]) -> None:
        super().__init__(
            f"The items file was rejected. {' '.join(reasons)} To load it anyway, add --force."
        )


class CancelledError(EaserveError):
    """The job was cancelled, or given up for dead."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


class CatalogueError(EaserveError):
    """The catalogue cannot be changed in that way."""


class StoreError(EaserveError):
    """The model store cannot be reached."""


class StateError(EaserveError):
    """The state database cannot be used."""


class RequestError(EaserveError):
    """A request asks for something that this model cannot give."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class ConflictError(RequestError):
    """A request goes against something that is stored."""


class TimeLimitError(EaserveError):
    """A history was not solved in the time allowed."""


def describe_invalid(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line, without the values, which may be secrets."""
    parts = []
    for error in errors:
        place = ".".join(str(part) for part in error["loc"])
        message = error["msg"].removeprefix("Value error, ")
        parts.append(f"{place}: {message}" if place else message)
    return "; ".join(parts[:5])
