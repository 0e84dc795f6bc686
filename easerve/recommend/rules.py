"""A request's filter, boosts, candidates and caps, worked out on the catalogue."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from easerve.arrays import Array
from easerve.catalogue.catalogue import Catalogue, Visible
from easerve.catalogue.filters import mask_of
from easerve.recommend.caps import Cap, groups_in
from easerve.recommend.choices import Choices
from easerve.recommend.query import Query

T = TypeVar("T")
CACHE_BYTES = 2**27
BYTES_AN_ITEM = 13  # of one `Choices`


class Rules:
    """Pages repeat the same few rules, so each is worked out once."""

    def __init__(
        self, catalogue: Catalogue, available: Choices, popularity: Array, columns: Array | None
    ) -> None:
        """`columns` are the items that a dense model scores, in its order."""
        self._catalogue, self._available = catalogue, available
        self._popularity, self._columns = popularity, columns
        room = int(np.clip(CACHE_BYTES / (BYTES_AN_ITEM * len(catalogue)), 8, 1000))
        self._known: LRUCache[Any, Any] = LRUCache(room)
        self._lock = threading.Lock()

    def are_ready(self, query: Query, visible: Visible) -> bool:
        return not (query.filter or query.boosts) or _key(query, visible) in self._known

    def choices(self, query: Query, visible: Visible) -> Choices:
        choices = self._available
        if query.filter or query.boosts:
            choices = self._once(_key(query, visible), lambda: self._choices(query, visible))
        if query.candidates is not None:
            choices = choices.among(np.array(query.candidates, np.int32), self._popularity)
        return choices

    def caps(self, query: Query, visible: Visible) -> list[Cap]:
        def cap(name: str, most: int) -> Cap:
            column = self._catalogue.column(name, visible)
            return Cap(self._once(name, lambda: groups_in(column.whole)), most)

        return [cap(name, most) for name, most in query.max_per.items()]

    def _choices(self, query: Query, visible: Visible) -> Choices:
        def mask(text: str) -> Array:
            now = 60 * query.minute
            return mask_of(text, lambda name: self._catalogue.column(name, visible).whole, now)

        choices = self._available
        if query.filter:
            choices = choices.narrowed(choices.allowed & mask(query.filter))
        if not query.boosts:
            return choices
        factors = np.ones(len(self._catalogue), np.float32)
        for text, factor in query.boosts:
            factors[mask(text)] *= factor
        column_factors = None if self._columns is None else factors[self._columns]
        choices = Choices.of(choices.allowed, self._popularity, factors)
        return choices._replace(column_factors=column_factors)

    def _once(self, key: Any, build: Callable[[], T]) -> T:
        with self._lock:
            value = self._known.get(key)
        if value is None:
            value = build()
            with self._lock:
                self._known[key] = value
        return value


def _key(query: Query, visible: Visible) -> tuple[Any, ...]:
    return query.filter, query.boosts, query.minute, visible
