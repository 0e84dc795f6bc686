"""Everything that a model may learn from, with users and items as row numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.columns import flags
from easerve.compiled import Array
from easerve.errors import DataError
from easerve.model.catalogue import in_stock
from easerve.model.histories import Histories
from easerve.model.tags import TagColumn, tag_columns
from trainer.live import Collected
from trainer.read.fields import settled_numbers
from trainer.read.ids import places_in
from trainer.read.interactions import Clock, read_interactions
from trainer.read.items import Items, read_items, read_user_weights
from trainer.read.log import log_of, merged
from trainer.read.tally import Tally
from trainer.recipe import Reading, named_numbers
from trainer.source import Source

POPULAR_SPAN = 0.02  # popularity's half-life, as a share of the log
POPULAR_ROWS = 500  # and at least


@dataclass(frozen=True)
class Dataset:
    user_ids: pa.Array
    items: pa.Table  # `item_id`, sorted, then the fields
    offered: Array  # listed, published and not excluded
    log: Histories  # repeats included
    clock: Clock
    tags: list[TagColumn]
    user_weights: Array
    aliases: dict[str, str] = field(default_factory=dict)
    tallies: list[Tally] = field(default_factory=list)
    listed: Array | None = None  # in the items file, or excluded; None if all are
    items_as_of: float = 0
    user_keys: Array | None = None
    matched: tuple[int, int] | None = None  # the interactions' item ids in the items file, and all

    @cached_property
    def available(self) -> Array:
        return self.offered & in_stock(self.items)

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
        """Each item's likes, each counting half for every `half_life` of its age."""
        likes = self.histories
        weights = (likes.weights > 0) * np.exp2(-self._like_ages / half_life)
        return np.bincount(likes.items, weights, self.item_count)

    @cached_property
    def _like_ages(self) -> Array:
        return self._ages(self.histories.times)


def load_dataset(
    location: str | Path | None,
    reading: Reading,
    memory: float = np.inf,
    collected: Collected | None = None,
) -> Dataset:
    column_weights = named_numbers("--column-weight", reading.column_weight)
    items_source = reading.items_source()
    listed = read_items(items_source, reading) if items_source else None
    lacking = [n for n in ("title", "price") if not listed or n not in listed.table.column_names]
    rows, keys = None, None
    if location is not None:
        rows = read_interactions(location, reading, memory=memory, describing=lacking)
    if collected:
        rows, keys = collected.joined(rows, reading.event_weights())
        listed = listed and collected.with_added_items(listed)
    assert rows is not None
    aliases = listed.aliases if listed else {}
    used = products_of(rows.item_ids, aliases)
    items, is_listed, offered = _catalogue(listed, pc.unique(used))
    ids = items["item_id"].combine_chunks()
    for name, by_id in rows.described.items():
        by_product = {aliases.get(item, item): value for item, value in by_id.items()}
        cells = pa.array(map(by_product.get, ids.to_pylist()), pa.string())
        if name == "price":
            prices = settled_numbers(cells, "The price column", reading.decimal)
            cells = pa.array(prices, from_pandas=True)
        items = items.append_column(name, cells)

    numbers = places_in(ids, used)
    log = log_of(rows.users, numbers[rows.items], rows.weights, rows.times, len(rows.user_ids))
    excluded = flags(
        pc.is_in(ids, products_of(pa.array(reading.exclude_item, pa.string()), aliases))
    )
    if excluded.any():
        log.weights[excluded[log.items]] = 0

    user_weights = np.ones(len(log), np.float32)
    if reading.user_weights:
        given = read_user_weights(Source(str(reading.user_weights)), reading)
        user_weights[:] = [given.get(user_id, 1) for user_id in rows.user_ids.to_pylist()]
    return Dataset(
        user_ids=rows.user_ids,
        items=items,
        offered=offered & ~excluded,
        log=log,
        clock=rows.clock,
        tags=tag_columns(items, column_weights),
        user_weights=user_weights,
        aliases=aliases,
        tallies=rows.tallies + (listed.tallies if listed else []),
        listed=is_listed | excluded if listed else None,
        items_as_of=listed.as_of if listed else 0,
        user_keys=keys,
        matched=(int(is_listed[numbers].sum()), len(numbers)) if listed else None,
    )


def products_of(ids: pa.Array, aliases: dict[str, str]) -> pa.Array:
    return pa.array([aliases.get(i, i) for i in ids.to_pylist()], pa.string()) if aliases else ids


def _catalogue(listed: Items | None, used: pa.Array) -> tuple[pa.Table, Array, Array]:
    """Sorted items, which are in the items file, and which may be offered."""
    if listed is None:
        return pa.table({"item_id": used}), np.zeros(len(used), bool), np.ones(len(used), bool)
    listed_ids = listed.table["item_id"].combine_chunks()
    unlisted = used.filter(pc.invert(pc.is_in(used, listed_ids)))
    if len(unlisted) == len(used):
        raise DataError(
            f"No item id in the interactions (such as {used[0].as_py()!r}) is in "
            f"{listed.tallies[0].source} (such as {listed_ids[0].as_py()!r}). "
            "Both must use the same ids."
        )
    parts = [listed.table, pa.table({"item_id": unlisted})]
    items = pa.concat_tables(parts, promote_options="default")
    order = pc.sort_indices(items["item_id"]).to_numpy()
    offered = np.append(listed.published, np.zeros(len(unlisted), bool))
    return items.take(order), order < len(listed_ids), offered[order]
