"""A request's filter, boosts and caps, applied to the catalogue."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache
from scipy import sparse

from easerve.compiled import Array
from easerve.model.catalogue import Catalogue, Visible
from easerve.model.filters import mask_of
from easerve.model.query import Query
from easerve.model.ranking import Shelf, shelf_of

T = TypeVar("T")
CACHE_BYTES = 2**27


class Cap(NamedTuple):
    groups: sparse.csr_array  # items × the field's values
    most: int


class Rules:
    """Pages repeat the same few rules, so each is worked out once."""

    def __init__(self, catalogue: Catalogue, columns: Array | None) -> None:
        """`columns` are the items that a dense model scores, in its order."""
        self._catalogue, self._columns = catalogue, columns
        room = int(np.clip(CACHE_BYTES / (13 * len(catalogue)), 8, 1000))
        self._known: LRUCache[Any, Any] = LRUCache(room)
        self._lock = threading.Lock()

    def are_ready(self, query: Query, visible: Visible) -> bool:
        return not (query.filter or query.boosts) or _key(query, visible) in self._known

    def shelf(self, query: Query, visible: Visible, whole: Shelf) -> Shelf:
        shelf = whole
        if query.filter or query.boosts:
            shelf = self._once(_key(query, visible), lambda: self._shelf(query, visible))
        if query.candidates is not None:
            shelf = shelf.among(np.array(query.candidates, np.int32), self._catalogue.popularity)
        return shelf

    def caps(self, query: Query, visible: Visible) -> list[Cap]:
        columns = {name: self._catalogue.column(name, visible) for name in query.max_per}
        return [
            Cap(self._once(name, lambda: _groups(column)), query.max_per[name])  # noqa: B023
            for name, column in columns.items()
        ]

    def _shelf(self, query: Query, visible: Visible) -> Shelf:
        def mask(text: str) -> Array:
            return mask_of(text, lambda name: catalogue.column(name, visible), 60 * query.minute)

        catalogue, factors = self._catalogue, None
        allowed = catalogue.available & mask(query.filter) if query.filter else catalogue.available
        if query.boosts:
            factors = np.ones(len(catalogue), np.float32)
            for text, factor in query.boosts:
                factors[mask(text)] *= factor
        shelf = shelf_of(allowed, catalogue.popularity, factors)
        if factors is None or self._columns is None:
            return shelf
        return shelf._replace(column_factors=factors[self._columns])

    def _once(self, key: Any, build: Callable[[], T]) -> T:
        with self._lock:
            value = self._known.get(key)
        if value is None:
            value = build()
            with self._lock:
                self._known[key] = value
        return value


def within_caps(
    best: Callable[[Shelf, int], list[tuple[int, float]]], shelf: Shelf, caps: list[Cap], count: int
) -> list[tuple[int, float]]:
    """Walk down the ranking, passing over any item of a group that is full.

    Full groups leave the shelf between rounds, so a huge one costs no more than a small one.
    """
    chosen: list[tuple[int, float]] = []
    taken = [np.zeros(cap.groups.shape[1], np.int32) for cap in caps]
    while True:
        wanted = 3 * (count - len(chosen))
        ranked = best(shelf, wanted)
        for item, score in ranked:
            own = [
                c.groups.indices[c.groups.indptr[item] : c.groups.indptr[item + 1]] for c in caps
            ]
            places = list(zip(caps, taken, own, strict=True))
            if all((counts[groups] < cap.most).all() for cap, counts, groups in places):
                for _, counts, groups in places:
                    counts[groups] += 1
                chosen.append((item, score))
                if len(chosen) == count:
                    return chosen
        if len(ranked) < wanted:
            return chosen
        allowed = shelf.allowed.copy()
        allowed[[item for item, _ in ranked]] = False
        for cap, counts in zip(caps, taken, strict=True):
            allowed &= ~(cap.groups @ (counts >= cap.most))
        shelf = shelf.narrowed(allowed)


def _key(query: Query, visible: Visible) -> tuple[Any, ...]:
    return query.filter, query.boosts, query.minute, visible


def _groups(values: pa.Array) -> sparse.csr_array:
    size, owners = len(values), np.arange(len(values))
    if pa.types.is_list(values.type):
        values, owners = values.flatten(), pc.list_parent_indices(values).to_numpy()
    owners = owners[values.is_valid().to_numpy(zero_copy_only=False)]
    coded = values.drop_null().dictionary_encode()
    entries = np.ones(len(owners), bool), (owners, coded.indices.to_numpy())
    return sparse.csr_array(entries, shape=(size, len(coded.dictionary)))
