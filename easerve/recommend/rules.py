"""A request's filter, boosts, candidates and caps, worked out on the catalogue."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache

from easerve.arrays import Array
from easerve.catalogue.catalogue import Catalogue, Visible
from easerve.catalogue.filters import compared_names, mask_of
from easerve.recommend.caps import Caps, Groups
from easerve.recommend.choices import Choices
from easerve.recommend.query import Query

T = TypeVar("T")
CACHE_BYTES = 2**25
KEY_BYTES = 2**16  # the most that a request's filters can take


class Rules:
    """Pages repeat the same few rules, so each is worked out once."""

    def __init__(
        self, catalogue: Catalogue, available: Choices, popularity: Array, columns: Array | None
    ) -> None:
        """`columns` are the items that a dense model scores, in its order."""
        self._catalogue, self._available = catalogue, available
        self._popularity, self._columns = popularity, columns
        room = max(CACHE_BYTES, 100 * len(catalogue))
        self._known: LRUCache[Any, Any] = LRUCache(room, _bytes_in)
        self._lock = threading.Lock()

    def cost(self, query: Query, visible: Visible) -> float:
        """Estimated milliseconds for what has not been worked out yet."""
        columns, names, total = self._catalogue.columns, self._catalogue.names(visible), 0.0

        def reading(name: str) -> float:
            size = columns[name].size if name in names else 0
            return (7 * len(self._catalogue) + 0.35 * size) / 1e6

        if query.max_per and tuple(sorted(query.max_per)) not in self._known:
            total += 0.3 + 7 * sum(map(reading, query.max_per))
        if (query.filter or query.boosts) and _key(query, visible) not in self._known:
            for text in filter(None, (query.filter, *(text for text, _ in query.boosts))):
                total += 0.1 + 0.003 * len(text)  # parsing
                total += sum(0.04 + reading(name) for name in compared_names(text))
            total += (70 if query.boosts else 5) * len(self._catalogue) / 1e6
        return total

    def choices(self, query: Query, visible: Visible) -> Choices:
        choices = self._available
        if query.filter or query.boosts:
            choices = self._once(_key(query, visible), lambda: self._choices(query, visible))
        if query.candidates is not None:
            choices = choices.among(np.array(query.candidates, np.int32), self._popularity)
        return choices

    def caps(self, query: Query, visible: Visible) -> Caps:
        names = tuple(sorted(query.max_per))
        columns = [self._catalogue.column(name, visible) for name in names]
        groups = self._once(names, lambda: Groups.of([column.whole for column in columns]))
        return Caps(groups, np.array([query.max_per[name] for name in names]))

    def labels(self, visible: Visible) -> pa.Array:
        """For a search: each available item's title and id, the most popular first."""

        def build() -> pa.Array:
            parts = [self._catalogue.columns[name].whole for name in names]
            joined = pc.binary_join_element_wise(*parts, " ", null_handling="skip")
            return pc.utf8_lower(joined.take(self._available.popular))

        names = [name for name in ("title", "item_id") if name in self._catalogue.names(visible)]
        return self._once(" ".join(names), build)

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
        return choices.boosted(factors, self._popularity)._replace(column_factors=column_factors)

    def _once(self, key: Any, build: Callable[[], T]) -> T:
        with self._lock:
            value = self._known.get(key)
        if value is None:
            value = build()
            with self._lock:
                if _bytes_in(value) <= self._known.maxsize:
                    self._known[key] = value
        return value


def _bytes_in(value: Any) -> int:
    parts = value if isinstance(value, tuple) else (value,)
    return KEY_BYTES + sum(getattr(part, "nbytes", 0) for part in parts)


def _key(query: Query, visible: Visible) -> tuple[Any, ...]:
    return query.filter, query.boosts, query.minute, visible
