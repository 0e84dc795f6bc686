"""What turns histories into scores. For a matrix S, scores = h·S."""

from typing import ClassVar, NamedTuple, Protocol

from easerve.activity.histories import Histories
from easerve.arrays import Array, read_only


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


class Stored:
    """A scorer that is a frozen dataclass of arrays, each stored as one file."""

    solves: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for name, array in vars(self).items():
            object.__setattr__(self, name, read_only(array))
