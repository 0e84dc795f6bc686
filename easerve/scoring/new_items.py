"""An item that is newer than the model stands for a mix of the items most like it."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from easerve.activity.histories import Histories
from easerve.arrays import Array, places_of
from easerve.kernels import kernel
from easerve.scoring.scorer import Scorer, Scores


@dataclass(frozen=True)
class WithNewItems:
    """S gains a row and a column for each new item: that mix of its neighbours' own."""

    layout: ClassVar[str] = "new items"

    inner: Scorer
    items: Array  # int32: the new ones
    neighbours: Array  # for each, a row of items that `inner` knows
    shares: Array  # and of their shares, padded with zeros
    item_count: int  # of the whole catalogue

    @property
    def batch(self) -> int:
        return max(1, min(self.inner.batch, 2**19 // len(self.items)))

    @property
    def solves(self) -> bool:
        return self.inner.solves

    @property
    def row_cost(self) -> float:
        return self.inner.row_cost

    @property
    def places(self) -> Array:
        return self.inner.places

    def count_new(self, items: Array | list[int]) -> int:
        return int(np.count_nonzero(self._rows[items] >= 0))

    def score(self, histories: Histories) -> Scores:
        if self.count_new(histories.items):
            owners, items, shares = self._mixed(histories.items)
            mixed = histories.entries(owners, np.searchsorted(owners, histories.offsets))
            histories = Histories(
                mixed.offsets, items, mixed.weights * shares, mixed.times, mixed.kinds
            )
        inner = self.inner.score(histories)
        return Scores(*_extended(*inner, self._rows, self.items, *self._slots, self.shares), False)

    def between(self, sources: Array, targets: Array) -> Array:
        if not self.count_new(sources) and not self.count_new(targets):
            return self.inner.between(sources, targets)
        (from_items, from_mix), (to_items, to_mix) = map(self._mixing, (sources, targets))
        block = self.inner.between(from_items, to_items)
        return np.ascontiguousarray(from_mix @ block @ to_mix.T, np.float32)

    def _mixing(self, items: Array) -> tuple[Array, sparse.csr_array]:
        """The distinct known items that these stand for, and each one's shares of them."""
        owners, mixed, shares = self._mixed(items)
        distinct, places = np.unique(mixed, return_inverse=True)
        return distinct, sparse.csr_array((shares, (owners, places)), (len(items), len(distinct)))

    @cached_property
    def _rows(self) -> Array:
        return places_of(self.items, self.item_count)

    @cached_property
    def _slots(self) -> tuple[Array, Array, int]:
        """The distinct neighbours, numbered: each item's number, each neighbour's, and how many."""
        is_neighbour = np.zeros(self.item_count, bool)
        is_neighbour[self.neighbours] = True
        distinct = np.flatnonzero(is_neighbour)
        slots = places_of(distinct, self.item_count)
        return slots, slots[self.neighbours], len(distinct)

    def _mixed(self, items: Array) -> tuple[Array, Array, Array]:
        """Each new item replaced by its neighbours: the entry it came from, the item, the share."""
        rows = self._rows[items]
        is_new = rows >= 0
        owners = np.repeat(np.arange(len(items)), np.where(is_new, self.neighbours.shape[1], 1))
        mixed, shares = items[owners], np.ones(len(owners), np.float32)
        mixed[is_new[owners]] = self.neighbours[rows[is_new]].ravel()
        shares[is_new[owners]] = self.shares[rows[is_new]].ravel()
        return owners, mixed, shares


@kernel
def _extended(
    offsets: Array,
    values: Array,
    items: Array,
    shared: bool,
    new_rows: Array,
    new_items: Array,
    slots: Array,
    neighbour_slots: Array,
    slot_count: int,
    shares: Array,
) -> tuple[Array, Array, Array]:
    """Each history's scores, followed by those of the new items."""
    room = offsets[-1] + (len(offsets) - 1) * len(new_items)
    all_offsets, count = np.zeros(len(offsets), np.int64), 0
    all_values, all_items = np.empty(room, np.float32), np.empty(room, np.int32)
    for user in range(len(offsets) - 1):
        by_slot = np.zeros(slot_count, np.float32)
        for k in range(offsets[user], offsets[user + 1]):
            item = items[k - offsets[user] if shared else k]
            if slots[item] >= 0:
                by_slot[slots[item]] = values[k]
            all_values[count], all_items[count] = values[k], item
            count += new_rows[item] < 0
        for row in range(len(new_items)):
            total = np.float32(0)
            for place in range(shares.shape[1]):
                total += shares[row, place] * by_slot[neighbour_slots[row, place]]
            all_values[count], all_items[count] = total, new_items[row]
            count += total != 0
        all_offsets[user + 1] = count
    return all_offsets, all_values[:count], all_items[:count]
