"""Which row is the header."""

from collections.abc import Sequence
from typing import Protocol


class Recogniser(Protocol):
    by_position: bool  # the user numbers the columns, so there may be no header

    def known_among(self, cells: Sequence[str]) -> int:
        """How many of a row's cells are column names."""


def header_among(rows: Sequence[Sequence[str]], finder: Recogniser) -> tuple[int, list[str]]:
    """How many rows come before the data, and the columns' names.

    The header is the row with the most known names; failing that, the first of the widest.
    """
    place = max(range(len(rows)), key=lambda r: (*_header_merit(rows[r], finder), -r))
    if finder.by_position and finder.known_among(rows[place]) < 2:
        return 0, _distinct_names([""] * max(map(len, rows)))
    return place + 1, _distinct_names(rows[place])


def _header_merit(row: Sequence[str], finder: Recogniser) -> tuple[int, int]:
    return finder.known_among(row), sum(bool(cell.strip()) for cell in row)


def _distinct_names(header: Sequence[str]) -> list[str]:
    """A repeated name gains a `_`, which leaves both in doubt for a role."""
    names: list[str] = []
    for place, cell in enumerate(header, 1):
        name = cell.strip() or f"column {place}"
        while name in names:
            name += "_"
        names.append(name)
    return names
