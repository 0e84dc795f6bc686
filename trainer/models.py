"""The models, as settings of one regression. For users X, tags T and row weights W:

    P = (Xᵀ W_u X + Tᵀ W_t T + l2·I)⁻¹        S_ij = −P_ij · s_j, with a zero diagonal

EASE (Steck 2019), CEASE and ADD-EASE (Jeunen, Van Balen and Goethals 2020) have s_j = 1 / P_jj.
LRec with squared loss (Sedhain et al. 2016) has s_j = l2, and an intercept.
"""

from collections.abc import Hashable
from functools import cached_property

import numpy as np
from scipy import sparse

from easerve.compiled import Array
from easerve.errors import DataError
from easerve.model.dense import Dense
from easerve.model.logistic import Logistic
from easerve.model.scorers import Scorer, places_of
from trainer.dataset import Dataset
from trainer.parameters import Parameters
from trainer.solvers.gram import arrays_of
from trainer.solvers.neighbours import nearest
from trainer.solvers.regression import Regression, Rows, Solution, Solver, Weights, stacked
from trainer.solvers.weights import add_outer_product, added, scaled, sparse_weights

WITHOUT_TAGS = ("popularity", "item-knn", "ease")


def nothing_to_learn(kind: str, data: Dataset, min_users: int) -> DataError | None:
    if kind in ("cease", "add-ease") and not data.tags:
        return DataError(
            f"{kind} needs tags. Add --items with a column of categories or text, "
            "or use --model ease."
        )
    if data.item_users.max() < min_users and (kind in WITHOUT_TAGS or not data.tags):
        return DataError(
            f"No item has {min_users} users, so there is nothing to learn. "
            "Add data, or --set min_users=1 if anyone may see what a single user bought."
        )
    return None


def modelled_items(kind: str, data: Dataset, min_users: int) -> Array:
    """Those that have anything to learn from, the most popular first."""
    used = data.item_users >= min_users
    for column in () if kind in WITHOUT_TAGS else data.tags:
        used[column.matrix.indices] = True
    order = np.argsort(-data.item_users, kind="stable").astype(np.int32)
    return order[used[order]]


class Fitter:
    """Fits one kind of model to one data set. With `reuse`, trials share what they can."""

    def __init__(
        self,
        kind: str,
        data: Dataset,
        min_users: int,
        solve: Solver,
        reuse: bool = False,
        most_items: int | None = None,
    ) -> None:
        self._kind, self._data, self._solve, self._reuse = kind, data, solve, reuse
        self._items = modelled_items(kind, data, min_users)[:most_items]
        self._places = places_of(self._items, data.item_count)
        # An item with fewer users is left out of their rows, to hide what they bought.
        self._counted = (data.item_users >= min_users) & (self._places >= 0)
        self._uses_tags = kind not in WITHOUT_TAGS and bool(data.tags)
        self._kept: dict[Hashable, Solution] = {}
        self._recent: dict[Hashable, Solution] = {}

    def fit(self, parameters: Parameters) -> Scorer:
        kind, self._recent = self._kind, {}
        if kind == "popularity":
            nothing = sparse.csr_array((0, 0), dtype=np.float32)
            return sparse_weights(nothing, np.empty(0, np.int32), self._data.item_count)
        if kind == "item-knn":
            rows = self._users.matrix
            count = int(parameters["neighbours"])
            cosines = nearest(rows, rows.tocsc(), 0, count, window=len(self._items))
            return sparse_weights(cosines, self._items, self._data.item_count)
        if kind == "add-ease":
            blend = parameters["blend"]
            users = scaled(self._ease({self._users: 1}, parameters["l2"]), blend)
            tags = scaled(self._ease({self._tags: 1}, parameters["l2_tags"]), 1 - blend)
            return added(users, tags, overwrite=not self._reuse)
        parts = {self._users: 1.0}
        if self._uses_tags and parameters["tag_weight"]:
            parts[self._tags] = parameters["tag_weight"]
        if kind == "lrec":
            return self._logistic(parts, parameters["l2"])
        if kind == "lrec-sq":
            return self._squared(parts, parameters["l2"])
        return self._ease(parts, parameters["l2"])

    def keep(self) -> None:
        """Hold on to the last fit's inverses, for trials that only vary what comes after them."""
        self._kept = self._recent

    def _ease(self, parts: dict[Rows, float], l2: float) -> Weights:
        key = (*parts.items(), l2)
        solution = self._kept.get(key) or self._solve(self._regression(parts, l2))
        if self._reuse:
            self._recent[key] = solution
        return scaled(solution.weights, 1 / solution.diagonal)

    def _squared(self, parts: dict[Rows, float], l2: float) -> Weights:
        solution = self._solve(self._regression(parts, l2))
        if isinstance(solution.weights, Dense):
            # An intercept turns P into P − vvᵀ/(1ᵀv), for v = P·1.
            v = solution.diagonal - solution.weights.matrix.sum(1, dtype=np.float64)
            total = v.sum() + (self._data.item_count - len(v)) / l2
            add_outer_product(solution.weights, (v / np.sqrt(total)).astype(np.float32))
        return scaled(solution.weights, l2)

    def _logistic(self, parts: dict[Rows, float], l2: float) -> Logistic:
        settings = np.array([l2, self._users.matrix.shape[0]], float)
        return Logistic(*arrays_of(stacked(parts)), self._items, self._places, settings)

    def _regression(self, parts: dict[Rows, float], l2: float) -> Regression:
        return Regression(parts, np.full(len(self._items), l2), self._items, self._data.item_count)

    @cached_property
    def _users(self) -> Rows:
        histories = self._data.histories
        histories = histories.where(self._counted[histories.items] & (histories.weights > 0))
        values = histories.weights * np.repeat(np.sqrt(self._data.user_weights), histories.lengths)
        return self._rows(histories.offsets, self._places[histories.items], values)

    @cached_property
    def _tags(self) -> Rows:
        parts = [column.matrix * np.float32(column.weight**0.5) for column in self._data.tags]
        return self._rows(*arrays_of(sparse.vstack(parts, "csr")[:, self._items]))

    def _rows(self, offsets: Array, columns: Array, values: Array) -> Rows:
        offsets = np.unique(offsets).astype(np.int32)  # drops the empty rows
        matrix = sparse.csr_array(
            (values, columns, offsets), shape=(len(offsets) - 1, len(self._items))
        )
        matrix.sort_indices()
        return Rows(matrix)
