"""Everything that a model may learn from, with users and items as row numbers."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from easerve.activity.histories import Histories
from easerve.activity.rule import histories_from
from easerve.arrays import Array
from easerve.catalogue.listing import Listing
from easerve.catalogue.tags import TagColumn
from trainer.read.interactions import Clock
from trainer.read.tally import Tally

POPULAR_SPAN = 0.02  # popularity's half-life, as a share of the log
POPULAR_ROWS = 500  # or this many rows, if that is more


@dataclass(frozen=True)
class Dataset:
    user_ids: pa.Array
    listing: Listing
    available: Array
    log: Histories  # repeats included
    clock: Clock
    tags: list[TagColumn]  # those that a model can learn from
    user_weights: Array
    all_tags: list[TagColumn] = field(default_factory=list)
    excluded: Array = field(default_factory=lambda: np.empty(0, np.int32))
    tallies: list[Tally] = field(default_factory=list)
    user_keys: Array | None = None
    left_out: Array = field(default_factory=lambda: np.empty(0, np.int32))  # excluded unasked
    unlisted: Array | None = None  # the interactions' items that the items file lacks

    @property
    def item_count(self) -> int:
        return len(self.listing)

    @cached_property
    def histories(self) -> Histories:
        return histories_from(self.log)

    @cached_property
    def item_users(self) -> Array:
        """How many users like each item."""
        liked = self.histories.items[self.histories.weights > 0]
        return np.bincount(liked, minlength=self.item_count)

    @cached_property
    def popularity(self) -> Array:
        """Popular now, where there is a clock. All-time popularity breaks ties."""
        if self.clock != "timestamp":
            return self.item_users.astype(np.float32)
        span = max(POPULAR_SPAN, POPULAR_ROWS / max(1, len(self.log.items)))
        return (self.recent_likes(span) + self.item_users / 1000).astype(np.float32)

    def _ages(self, times: Array) -> Array:
        """The share of the log that is newer than each time.

        Counted in rows, an age suits a busy shop and a quiet one, and survives a few wild dates.
        """
        marks = np.sort(self.log.times[:: 1 + len(self.log.times) // 2**14])
        return (1 - np.searchsorted(marks, times, "right") / len(marks)).astype(np.float32)

    def recent_likes(self, half_life: float) -> Array:
        """Each item's likes, each counting half for every `half_life` of its age."""
        likes = self.histories
        weights = (likes.weights > 0) * np.exp2(-self._like_ages / half_life)
        return np.bincount(likes.items, weights, self.item_count)

    @cached_property
    def _like_ages(self) -> Array:
        return self._ages(self.histories.times)
