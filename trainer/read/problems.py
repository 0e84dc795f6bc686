"""Gather what is wrong with each file, so that one run names it all."""

from collections.abc import Iterator
from contextlib import contextmanager

from easerve.errors import DataError


class Problems:
    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self._found[str(error)] = None

    def stop(self) -> None:
        """If there are any."""
        if self._found:
            raise DataError("\n\n".join(self._found))
