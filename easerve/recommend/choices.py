"""The items that a list may choose from, with their boosts."""

from typing import NamedTuple

import numpy as np

from easerve.arrays import Array, read_only
from easerve.kernels import kernel
from easerve.scoring.scorer import Scores


class Choices(NamedTuple):
    allowed: Array  # bool, for each item
    popular: Array  # the allowed items, the most popular first
    factors: Array | None = None  # each item's boost
    largest_factor: float = 1
    columns: Array | None = None  # the items of a dense scorer
    column_factors: Array | None = None  # their boosts, to spare a gather

    @classmethod
    def of(cls, allowed: Array, popularity: Array) -> "Choices":
        items = np.flatnonzero(allowed).astype(np.int32)
        return cls(read_only(allowed), by_popularity(items, popularity))

    def narrowed(self, allowed: Array) -> "Choices":
        """To a part of what is allowed now, without sorting again."""
        return self._replace(
            allowed=read_only(allowed), popular=self.popular[allowed[self.popular]]
        )

    def also(self, more: Array) -> "Choices":
        """These may be listed if they have a score, but never as popular."""
        return self._replace(allowed=read_only(self.allowed | more))

    def among(self, items: Array, popularity: Array, available: Array) -> "Choices":
        """Only these ascending items, at a cost that follows their number."""
        items, allowed = items[self.allowed[items]], np.zeros(len(self.allowed), bool)
        allowed[items] = True
        popular = by_popularity(items[available[items]], popularity, self.factors)
        return self._replace(allowed=read_only(allowed), popular=popular)

    def boosted(self, factors: Array, popularity: Array) -> "Choices":
        """Grouped by factor, the items form a few sorted runs, which a stable sort only merges."""
        items = self.popular[np.argsort(-factors[self.popular], kind="stable")]
        items = items[np.argsort(-popularity[items] * factors[items], kind="stable")]
        return Choices(self.allowed, items, factors, float(factors.max()))

    def boost(self, scores: Scores) -> None:
        """In place. A negative score is divided, so a boost never lowers it."""
        if self.column_factors is not None and scores.shared and scores.items is self.columns:
            _boost(scores.values, self.column_factors)
        elif self.factors is not None:
            _boost(scores.values, self.factors[scores.items[: scores.offsets[-1]]])


def by_popularity(items: Array, popularity: Array, factors: Array | None = None) -> Array:
    if factors is None:
        return items[np.argsort(-popularity[items], kind="stable")]
    return items[np.lexsort((-factors[items], -popularity[items] * factors[items]))]


@kernel
def _boost(values: Array, factors: Array) -> None:
    """The factors start again for each history that shares its items with the one before."""
    for start in range(0, len(values), max(1, len(factors))):
        own = values[start : start + len(factors)]
        for k in range(len(own)):
            own[k] = own[k] * factors[k] if own[k] > 0 else own[k] / factors[k]
