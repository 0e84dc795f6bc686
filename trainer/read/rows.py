"""The first pass over interactions: each usable row as numbers, a batch at a time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask
from easerve.errors import DataError, SettingsError
from easerve.names import name_key
from trainer.read import cells as cell
from trainer.read.events import EventNames
from trainer.read.ids import Numbering, coded
from trainer.read.orders import USER_ROLES, filled, is_nobody, users_of
from trainer.read.roles import ColumnFinder, listing
from trainer.read.table import Batch, Table
from trainer.read.tally import Tally
from trainer.read.times import Times
from trainer.recipe import Reading

BYTES_A_ROW = 60  # at the peak of reading and indexing
_CANCELLED = r"(?i)^(wc-)?(cancell?ed|void(ed)?|failed|expired|trash|(checkout-)?draft)$"
_REFUNDED = r"(?i)^(wc-)?(refunded|returned)$"


def roles_in(table: Table, finder: ColumnFinder, reading: Reading) -> dict[str, str]:
    roles = finder.roles(table)
    names = {name_key(column): column for column in table.columns}
    if "lineitemname" in names and "name" in names:  # Shopify calls the order's number its name
        roles.setdefault("order_id", names["name"])
    if not roles.keys() & set(USER_ROLES):
        raise finder.missing(table, "user_id")
    if "item_id" not in roles and not ("order_id" in roles and "title" in roles):
        raise finder.missing(table, "item_id")
    if "timestamp" in roles:
        roles.pop("position", None)
    if reading.min_rating is not None and "rating" not in roles:
        raise DataError(
            f"--min-rating needs a rating column, and {table.name} has none. {listing(table)}"
        )
    return roles


class Rows:
    """Collects the rows that name a user and an item."""

    def __init__(self, reading: Reading, memory: float, describing: Sequence[str]) -> None:
        self.users, self.items = Numbering(), Numbering()
        self.tallies: list[Tally] = []
        self.counts: list[int] = []  # of the rows collected from each table
        self.described: dict[str, Counter[tuple[str, str]]] = {r: Counter() for r in describing}
        self._reading, self._memory = reading, memory
        self.events = EventNames(reading.event_weights())
        self._times = Times("", reading.date_order)
        self._parts: dict[str, list[Array]] = {}

    def add(self, table: Table, roles: dict[str, str]) -> None:
        if self.tallies and _measures(roles) != _measures(self.tallies[0].columns):
            raise DataError(
                f"{table.name} and {self.tallies[0].source} do not have the same columns. "
                + listing(table)
            )
        self.tallies.append(Tally(table.name, roles))
        self.counts.append(0)
        self._times.label = f"{table.name}, column {roles.get('timestamp')}"
        batches = (
            batch._replace(cells=pa.record_batch({r: batch.cells[c] for r, c in roles.items()}))
            for batch in table.batches(list(dict.fromkeys(roles.values())))
        )
        for batch in filled(batches) if "order_id" in roles else batches:
            self._add_batch(batch, self.tallies[-1])
            if sum(self.counts) * BYTES_A_ROW > self._memory:
                raise SettingsError(
                    f"{table.name} does not fit in --memory: the first {sum(self.counts):,} rows "
                    f"fill it. Allow {BYTES_A_ROW} MB for each million rows, and 0.5 GB more."
                )

    def columns(self) -> dict[str, Array]:
        """`lines`, and each of `timestamp`, `position`, `rating`, `quantity`, `event` there is."""
        columns = {name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)}
        if "timestamp" in self.tallies[0].columns:
            columns["timestamp"] = self._times.settle()
        return columns

    def _add_batch(self, batch: Batch, tally: Tally) -> None:
        cells, lines = batch.cells, batch.lines
        users, items = coded(users_of(cells)), coded(_items_of(cells, tally.columns))
        kept = _usable(batch, users, items, tally)
        if not kept.all():
            cells, lines = cells.filter(kept), lines[kept]
            users, items = users.filter(kept), items.filter(kept)
        self.users.add(users)
        self.items.add(items)
        self.counts[-1] += len(lines)
        if "timestamp" in cells.column_names:
            self._times.add(cells["timestamp"], lines)
        for role in self.described.keys() & set(cells.column_names):
            pairs = pa.table({"item": items.dictionary_decode(), "value": cell.text(cells[role])})
            counted = pairs.group_by(["item", "value"]).aggregate([([], "count_all")]).to_pydict()
            self.described[role].update(
                {(i, v): n for i, v, n in zip(*counted.values(), strict=True) if v}
            )
        for name, values in (self._numbers(cells) | {"lines": lines.astype(np.uint32)}).items():
            self._parts.setdefault(name, []).append(values)

    def _numbers(self, cells: pa.RecordBatch) -> dict[str, Array]:
        names, numbers = cells.column_names, {}
        if "position" in names:
            numbers["position"] = cell.numbers(cells["position"])
        for role, if_blank in (("rating", np.inf), ("quantity", 1)):  # no rating is no dislike
            if role in names:
                values = cell.numbers(cells[role]).astype(np.float32)
                if np.isnan(values).any():
                    values[cell.blank(cells[role])] = if_blank
                numbers[role] = values
        if "status" in names:
            quantities = numbers.setdefault("quantity", np.ones(len(cells), np.float32))
            quantities[_matches(cells["status"], _REFUNDED)] = 0
        if "event" in names:
            numbers["event"] = self.events.add(cells["event"])
        return numbers


def _measures(roles: dict[str, str]) -> set[str]:
    return roles.keys() & {"timestamp", "position", "rating", "quantity", "event", "status"}


def _items_of(cells: pa.RecordBatch, roles: dict[str, str]) -> pa.Array:
    if "item_id" not in roles:
        return cells["title"]
    if "title" in roles and name_key(roles["item_id"]).endswith("sku"):  # shops may leave SKUs out
        skus = cell.text(cells["item_id"])
        return pc.if_else(pc.equal(skus, ""), cell.text(cells["title"]), skus)
    return cells["item_id"]


def _matches(cells: pa.Array, pattern: str) -> Array:
    values = coded(cells)
    matching = as_mask(pc.match_substring_regex(values.dictionary, pattern))
    return matching[values.indices.to_numpy()]


def _usable(
    batch: Batch, users: pa.DictionaryArray, items: pa.DictionaryArray, tally: Tally
) -> Array:
    no_user = as_mask(is_nobody(users.dictionary))[users.indices.to_numpy()]
    no_item = cell.blank(items.dictionary)[items.indices.to_numpy()]
    cancelled = np.zeros(len(no_user), bool)
    if "status" in batch.cells.column_names:
        cancelled |= _matches(batch.cells["status"], _CANCELLED)
    if "cancelled" in batch.cells.column_names:
        cancelled |= ~cell.blank(batch.cells["cancelled"])
    tally.count(batch)
    kept = np.ones(len(no_user), bool)
    for why, rows in (
        ("blank", no_user & no_item),
        ("of totals", cell.totals(batch.cells, ~(no_user & no_item))),
        ("without an item", no_item),
        ("without a user", no_user),
        ("of cancelled orders", cancelled),
    ):
        tally.skip(why, batch.lines[kept & rows])
        kept &= ~rows
    return kept
