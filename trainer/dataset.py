"""Everything that a model may learn from, with users and items as row numbers."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.compiled import Array
from easerve.errors import DataError
from easerve.model.histories import Histories
from trainer.features import TagColumn, tag_columns
from trainer.read.ids import places_in
from trainer.read.interactions import Clock, read_interactions
from trainer.read.items import read_items, read_user_weights
from trainer.read.log import log_of, merged
from trainer.read.tally import Tally
from trainer.recipe import Reading, named_numbers

POPULAR_SPAN, POPULAR_ROWS = 0.02, 500  # popularity's half-life: a share of the log, and its least


@dataclass(frozen=True)
class Dataset:
    user_ids: pa.Array
    items: pa.Table  # `item_id`, sorted, then the fields
    available: Array
    log: Histories  # repeats included
    clock: Clock
    tags: list[TagColumn]
    user_weights: Array
    tallies: list[Tally]

    @property
    def item_count(self) -> int:
        return self.items.num_rows

    @cached_property
    def histories(self) -> Histories:
        return merged(self.log, self.item_count)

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
        """For each item: its users, each counting half for every `half_life` of their like's age."""
        likes = self.histories
        weights = (likes.weights > 0) * np.exp2(-self._like_ages / half_life)
        return np.bincount(likes.items, weights, self.item_count)

    @cached_property
    def _like_ages(self) -> Array:
        return self._ages(self.histories.times)


def load_dataset(source: Path, reading: Reading) -> Dataset:
    column_weights = named_numbers("--column-weight", reading.column_weight)
    listed = read_items(reading.items, reading) if reading.items else None
    rows = read_interactions(source, reading)
    items = pa.table({"item_id": rows.item_ids})
    available = np.ones(len(items), bool)
    tallies = [rows.tally]
    if listed:
        items, available = _with_unlisted(listed[0], rows.item_ids, listed[1].source)
        tallies.append(listed[1])
    numbers = places_in(items["item_id"].combine_chunks(), rows.item_ids)
    log = log_of(rows.users, numbers[rows.items], rows.weights, rows.times, len(rows.user_ids))

    user_weights = np.ones(len(log), np.float32)
    if reading.user_weights:
        given = read_user_weights(reading.user_weights, reading)
        user_weights[:] = [given.get(user_id, 1) for user_id in rows.user_ids.to_pylist()]
    tags = tag_columns(items, column_weights)
    return Dataset(rows.user_ids, items, available, log, rows.clock, tags, user_weights, tallies)


def _with_unlisted(listed: pa.Table, used: pa.Array, name: str) -> tuple[pa.Table, Array]:
    """Items that only the interactions know join the catalogue, and are never recommended."""
    listed_ids = listed["item_id"].combine_chunks()
    unlisted = used.filter(pc.invert(pc.is_in(used, listed_ids)))
    if len(unlisted) == len(used):
        raise DataError(
            f"No item id in the interactions (such as {used[0].as_py()!r}) is in {name} "
            f"(such as {listed_ids[0].as_py()!r}). Both must use the same ids."
        )
    items = pa.concat_tables([listed, pa.table({"item_id": unlisted})], promote_options="default")
    order = pc.sort_indices(items["item_id"])
    return items.take(order), order.to_numpy() < len(listed)
