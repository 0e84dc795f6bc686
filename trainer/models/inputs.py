"""What every model is made from: users and tags as rows, and a solver."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from easerve.activity.histories import Histories
from easerve.arrays import Array, places_of
from trainer.dataset.dataset import Dataset
from trainer.solvers.gram import arrays_of
from trainer.solvers.regression import Regression, Rows, Solution, Solver

T = TypeVar("T")


class Inputs:
    """For one data set. With `reuse`, a trial shares what it can with the best trial so far."""

    def __init__(
        self, data: Dataset, items: Array, min_users: int, solver: Solver, reuse: bool
    ) -> None:
        self.data, self.items, self.reuse = data, items, reuse
        self.places = places_of(items, data.item_count)
        self._min_users = min_users
        self._solver = solver
        self._likes: Histories | None = None
        self._kept: dict[Hashable, Any] = {}
        self._recent: dict[Hashable, Any] = {}

    def once(self, key: Hashable, build: Callable[[], T]) -> T:
        if not self.reuse:
            return build()
        if key not in self._recent:
            self._recent[key] = self._kept[key] if key in self._kept else build()
        return self._recent[key]

    def start_trial(self) -> None:
        self._recent = {}

    def keep_trial(self) -> None:
        self._kept = self._recent

    def likes(self) -> Histories:
        if (likes := self._likes) is None:
            histories, is_solved = self.data.histories, self.places >= 0
            counts = self.data.countable(self._min_users) & is_solved[histories.items]
            likes = histories.where(counts)
            self._likes = likes if self.reuse else None
        return likes

    def user_rows(self, likes: Histories, weights: Array | float = 1) -> Rows:
        """√W·X, where W is each user's own weight times a weight for each entry."""
        weights = weights * np.repeat(self.data.user_weights, likes.lengths)
        return self._rows(likes.offsets, self.places[likes.items], likes.weights * np.sqrt(weights))

    def tag_rows(self, matrices: Sequence[sparse.csr_array]) -> Rows:
        """From one matrix for each of the data's tag columns."""
        parts = [m * c.weight**0.5 for m, c in zip(matrices, self.data.tags, strict=True)]
        return self._rows(*arrays_of(sparse.vstack(parts, "csr")[:, self.items]))

    def solve(self, parts: dict[Rows, float], ridge: Array | float) -> Solution:
        ridge = np.full(len(self.items), ridge)
        return self._solver(Regression(parts, ridge, self.items, self.data.item_count))

    def _rows(self, offsets: Array, columns: Array, values: Array) -> Rows:
        offsets = np.unique(offsets).astype(np.int32)  # drops the empty rows
        shape = len(offsets) - 1, len(self.items)
        matrix = sparse.csr_array((values.astype(np.float32, copy=False), columns, offsets), shape)
        matrix.sort_indices()
        return Rows(matrix)
