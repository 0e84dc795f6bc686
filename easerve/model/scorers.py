"""What turns histories into scores. For a matrix S, scores = h·S."""

from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from easerve.compiled import Array, read_only
from easerve.model.histories import Histories


class Scores(NamedTuple):
    """History u scores `values[offsets[u]:offsets[u + 1]]`. Items left out score 0."""

    offsets: Array
    values: Array
    items: Array  # the item of each value, or of each column when `shared`
    shared: bool


class Scorer(Protocol):
    layout: ClassVar[str]

    @property
    def batch(self) -> int:
        """How many histories are best scored in one call."""

    def score(self, histories: Histories) -> Scores: ...

    def between(self, sources: Array, targets: Array) -> Array:
        """S's rows for `sources` and columns for `targets`, as a dense block."""


class Stored:
    """A scorer that is a frozen dataclass of arrays, each stored as one file."""

    def __post_init__(self) -> None:
        for name, array in vars(self).items():
            object.__setattr__(self, name, read_only(array))


def places_of(items: Array, item_count: int) -> Array:
    """Where each catalogue item stands among `items`, or -1."""
    places = np.full(item_count, -1, np.int32)
    places[items] = np.arange(len(items))
    return places
