"""What turns histories into scores. For a matrix S, scores = h·S."""

from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from easerve.activity.histories import Histories
from easerve.arrays import Array, Frozen


class Scores(NamedTuple):
    """History u scores `values[offsets[u]:offsets[u + 1]]`. Items left out score 0."""

    offsets: Array
    values: Array
    items: Array  # the item of each value, or of each column when `shared`
    shared: bool

    @classmethod
    def none(cls, histories: int) -> "Scores":
        offsets = np.zeros(histories + 1, np.int64)
        return cls(offsets, np.empty(0, np.float32), np.empty(0, np.int32), False)


class Scorer(Protocol):
    layout: ClassVar[str]

    @property
    def batch(self) -> int:
        """How many histories are best scored in one call."""

    @property
    def solves(self) -> bool:
        """Whether each history is solved on request. That is slow, and gives no reasons."""

    @property
    def row_cost(self) -> float:
        """Estimated milliseconds for each item of a history."""

    @property
    def places(self) -> Array:
        """For each item that the model was trained with: its row of weights, or -1."""

    def score(self, histories: Histories) -> Scores: ...

    def between(self, sources: Array, targets: Array) -> Array:
        """S's rows for `sources` and columns for `targets`, as a dense block."""


class Matrix(Frozen):
    """A scorer that holds S itself."""

    solves: ClassVar[bool] = False

    def blocks(self, sources: Array, offsets: Array, targets: Array) -> Array:
        """For each u, S at `sources[u]` and `targets[offsets[u]:offsets[u + 1]]`, side by side.

        A source of -1 gives zeros.
        """
        raise NotImplementedError

    def between(self, sources: Array, targets: Array) -> Array:
        return self.blocks(sources[None], np.array((0, len(targets))), targets)
