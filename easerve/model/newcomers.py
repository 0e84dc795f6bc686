"""An item added since training stands for a mix of the items whose tags are most like its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
from scipy import sparse

from easerve.compiled import Array
from easerve.model.histories import Histories, offsets_of
from easerve.model.scorers import Scorer, Scores, places_of
from easerve.model.tags import tag_columns

NEIGHBOURS = 10


def resemblances(items: pa.Table, rows: list[int], among: Array) -> list[dict[str, float]]:
    """For each row: shares of the marked items nearest to it, by TF-IDF cosine of their tags."""
    columns = tag_columns(items, {}, keep_all=True)
    if not columns:
        return [{} for _ in rows]
    tags = sparse.vstack([column.matrix for column in columns], "csr")
    tags = (tags.T * np.log(1 + len(items) / np.diff(tags.indptr))).tocsr()
    others = (tags.T * (among / np.sqrt(np.maximum(tags.power(2).sum(1), 1e-9)))).tocsr()
    found = []
    for row in rows:
        cosines = tags[[row]] @ others
        best = np.argsort(-cosines.data, kind="stable")[:NEIGHBOURS]
        best = best[cosines.data[best] > 0]
        weights = cosines.data[best] ** 2
        ids = items["item_id"].take(cosines.indices[best]).to_pylist()
        found.append(dict(zip(ids, (weights / weights.sum()).tolist(), strict=True)))
    return found


@dataclass(frozen=True)
class WithNewcomers:
    """S gains a row and a column for each newcomer: that mix of its neighbours' own."""

    layout: ClassVar[str] = "newcomers"
    batch: ClassVar[int] = 32

    inner: Scorer
    items: Array  # the newcomers
    places: Array  # of each catalogue item among them, or -1
    neighbours: Array  # newcomers × NEIGHBOURS, padded with shares of 0
    shares: Array
    inner_count: int

    @classmethod
    def of(
        cls,
        inner: Scorer,
        mixes: Mapping[int, Mapping[str, float]],
        index: Mapping[str, int],
        inner_count: int,
        count: int,
    ) -> "WithNewcomers":
        items = np.array([i for i, mix in mixes.items() if mix or i >= inner_count], np.int32)
        neighbours = np.zeros((len(items), NEIGHBOURS), np.int32)
        shares = np.zeros(neighbours.shape, np.float32)
        for row, item in enumerate(items.tolist()):
            for place, (item_id, share) in enumerate(mixes[item].items()):
                if item_id in index:
                    neighbours[row, place], shares[row, place] = index[item_id], share
        return cls(inner, items, places_of(items, count), neighbours, shares, inner_count)

    def score(self, histories: Histories) -> Scores:
        owners, items, shares = self._mixed(histories.items)
        offsets = np.searchsorted(owners, histories.offsets)
        weights = histories.weights[owners] * shares
        inner = self.inner.score(Histories(offsets, items, weights, histories.times[owners]))
        all_items, all_values = [], []
        for user in range(len(histories)):
            own = slice(*inner.offsets[user : user + 2])
            scored, values = inner.items if inner.shared else inner.items[own], inner.values[own]
            by_item = np.zeros(self.inner_count, np.float32)
            by_item[scored] = values
            if self.items.min() < self.inner_count:  # known only from orders: the mix replaces it
                values = values * (self.places[scored] < 0)
            all_items.append(np.append(scored, self.items))
            all_values.append(np.append(values, (by_item[self.neighbours] * self.shares).sum(1)))
        offsets = offsets_of(np.array(list(map(len, all_items))))
        return Scores(offsets, np.concatenate(all_values), np.concatenate(all_items), False)

    def between(self, sources: Array, targets: Array) -> Array:
        (rows, from_items, from_shares), (columns, to_items, to_shares) = map(
            self._mixed, (sources, targets)
        )
        weights = from_shares[:, None] * self.inner.between(from_items, to_items) * to_shares
        total = np.zeros((len(sources), len(targets)), np.float32)
        np.add.at(total, (rows[:, None], columns), weights)
        return total

    def _mixed(self, items: Array) -> tuple[Array, Array, Array]:
        """Each newcomer replaced by its neighbours: the entry it came from, the item, the share."""
        rows = self.places[items]
        is_new = rows >= 0
        owners = np.repeat(np.arange(len(items)), np.where(is_new, NEIGHBOURS, 1))
        mixed, shares = items[owners], np.ones(len(owners), np.float32)
        mixed[is_new[owners]] = self.neighbours[rows[is_new]].ravel()
        shares[is_new[owners]] = self.shares[rows[is_new]].ravel()
        return owners, mixed, shares
