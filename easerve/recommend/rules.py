"""A request's filter, boosts, candidates and caps, worked out on the catalogue."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from easerve.arrays import Array
from easerve.catalogue.catalogue import Catalogue, Visible
from easerve.catalogue.filters import compared_names, mask_of
from easerve.recommend.caps import Caps, Groups
from easerve.recommend.choices import Choices
from easerve.recommend.intents import INTENTS
from easerve.recommend.pipeline import Items
from easerve.recommend.placements import EVERYTHING, Selection
from easerve.recommend.query import Query

T = TypeVar("T")
CACHE_BYTES = 2**25
KEY_BYTES = 2**16  # the most that a request's filters can take


class Rules:
    """Pages repeat the same few rules, so each is worked out once."""

    def __init__(
        self, catalogue: Catalogue, items: Items, popularity: Array, columns: Array | None
    ) -> None:
        """`columns` are the items that a dense model scores, in its order."""
        self._catalogue, self._items = catalogue, items
        self._popularity, self._columns = popularity, columns
        room = max(CACHE_BYTES, 100 * len(catalogue))
        self._known: LRUCache[Any, Any] = LRUCache(room, _bytes_in)
        self._lock = threading.Lock()

    def cost(self, query: Query, visible: Visible) -> float:
        """Estimated milliseconds for what has not been worked out yet, but for the placement's."""
        total = 0.0
        if query.max_per and tuple(sorted(query.max_per)) not in self._known:
            total += 0.3 + 7 * sum(self._reading(name, None) for name in query.max_per)
        if query.selection != EVERYTHING and self._key(query, visible) not in self._known:
            total += self._selecting(query.selection, visible)
        return total

    def placement_cost(self, query: Query) -> float:
        is_known = query.placed == EVERYTHING or self._placed_key(query) in self._known
        return 0 if is_known else self._selecting(query.placed, None)

    def choices(self, query: Query, visible: Visible) -> Choices:
        placed = choices = base = self._items.choices_for(INTENTS[query.intent])
        if query.placed != EVERYTHING:
            placed = choices = self.once(
                self._placed_key(query),
                lambda: self._selected(base, query.placed, query.minute, None),
            )
        if query.selection != EVERYTHING:
            choices = self.once(
                self._key(query, visible),
                lambda: self._selected(placed, query.selection, query.minute, visible),
            )
        if query.candidates is not None:
            choices = choices.among(
                np.array(query.candidates, np.int32), self._popularity, self._catalogue.available
            )
        return choices

    def caps(self, query: Query) -> Caps:
        names, columns = tuple(sorted(query.max_per)), self._catalogue.columns
        groups = self.once(names, lambda: Groups.of([columns[name].whole for name in names]))
        return Caps(groups, np.array([query.max_per[name] for name in names]))

    def _placed_key(self, query: Query) -> tuple[Any, ...]:
        is_usual = self._items.choices_for(INTENTS[query.intent]) is self._items.available
        return query.placed, query.minute, is_usual

    def _key(self, query: Query, visible: Visible) -> tuple[Any, ...]:
        return *self._placed_key(query), query.selection, visible

    def _reading(self, name: str, visible: Visible) -> float:
        size = self._catalogue.columns[name].size if name in self._catalogue.names(visible) else 0
        return (7 * len(self._catalogue) + 0.35 * size) / 1e6

    def _selecting(self, selection: Selection, visible: Visible) -> float:
        filter_text, boosts = selection
        total = (70 if boosts else 5) * len(self._catalogue) / 1e6
        for text in filter(None, (filter_text, *(text for text, _ in boosts))):
            total += 0.1 + 0.003 * len(text)  # parsing
            total += sum(0.04 + self._reading(name, visible) for name in compared_names(text))
        return total

    def _selected(
        self, choices: Choices, selection: Selection, minute: int, visible: Visible
    ) -> Choices:
        def mask(text: str) -> Array:
            now = 60 * minute
            return mask_of(text, lambda name: self._catalogue.column(name, visible).whole, now)

        filter_text, boosts = selection
        if filter_text:
            choices = choices.narrowed(choices.allowed & mask(filter_text))
        if not boosts:
            return choices
        factors = np.ones(len(self._catalogue), np.float32)
        if choices.factors is not None:
            factors *= choices.factors
        for text, factor in boosts:
            factors[mask(text)] *= factor
        np.clip(factors, 1e-30, 1e30, out=factors)
        choices = choices.boosted(factors, self._popularity)
        if self._columns is None:
            return choices
        return choices._replace(columns=self._columns, column_factors=factors[self._columns])

    def once(self, key: Any, build: Callable[[], T]) -> T:
        """What `build` gives, kept for as long as this catalogue is served and there is room."""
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
