"""The first pass over interactions: each usable row as numbers, a batch at a time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask
from easerve.errors import DataError, SettingsError
from easerve.names import name_key
from easerve.threads import read_ahead
from trainer.read import cells as cell
from trainer.read.events import EventNames
from trainer.read.formats.table import Batch, Table
from trainer.read.ids import Numbering, coded
from trainer.read.orders import BASKET_ROLES, addresses_of, filled, is_nobody, orders_of, users_of
from trainer.read.roles import listing
from trainer.read.tally import Tally
from trainer.read.times import Times
from trainer.read.words import ORDER_MEANINGS, Words, unknown_words
from trainer.recipe import Reading

BYTES_A_ROW = 60  # at the peak of reading and indexing
BESIDE = "\x1f"  # joins a line's SKU and its name
# A blank cell, and each row of a file that lacks a column which another file has.
_IF_BLANK = {"rating": np.inf, "quantity": 1, "count": 1}


class Rows:
    """Collects the rows that name a user and an item."""

    def __init__(
        self, reading: Reading, memory: float, roles: set[str], describing: Sequence[str]
    ) -> None:
        """`roles` are those of all the tables together."""
        self.users, self.items = Numbering(), Numbering()
        self.orders = Numbering() if roles & set(BASKET_ROLES) else None
        self.described = {role: Numbering() for role in describing if role in roles}
        self.events = EventNames(reading.event_weights())
        self.addresses: list[pa.Table] = []
        self.tallies: list[Tally] = []
        self.counts: list[int] = []  # of the rows collected from each table
        self._roles, self._memory, self._words = roles, memory, Words(reading.status)
        self._times = Times("", reading.date_order)
        self._parts: dict[str, list[Array]] = {}

    def add(self, table: Table, roles: dict[str, str], event: str | None) -> None:
        """`event` names the event of every row, where the table has no column for that."""
        if lacking := self._roles & {"timestamp", "position"} - roles.keys():
            raise DataError(
                f"The files do not have the same columns: {table.name} has no {lacking.pop()}. "
                + listing(table)
            )
        tally, statuses = Tally.of(table, roles), Counter[str]()
        tally.unused = [column for column in table.columns if column not in roles.values()]
        self.tallies.append(tally)
        self.counts.append(0)
        self._times.label = f"{table.name}, column {roles.get('timestamp')}"
        batches = (
            batch._replace(cells=pa.record_batch({r: batch.cells[c] for r, c in roles.items()}))
            for batch in read_ahead(table.batches(list(dict.fromkeys(roles.values()))))
        )
        for batch in filled(batches) if "order_id" in roles else batches:
            cells = self._add_batch(batch, tally, event)
            if "status" in roles:
                statuses += self._words.unknown(cells["status"], *ORDER_MEANINGS)
            if sum(self.counts) * BYTES_A_ROW > self._memory:
                raise SettingsError(
                    f"{table.name} does not fit in --memory: the first {sum(self.counts):,} rows "
                    f"fill it. Allow {BYTES_A_ROW} MB for each million rows, and 0.5 GB more."
                )
        # A few statuses of a shop's own are taken for sales. Mostly unknown ones are a language.
        if len(statuses) > 1 and statuses.total() > tally.read / 2:
            label = f"{table.name}, column {roles['status']}"
            raise unknown_words(label, statuses, ORDER_MEANINGS, "--column status=none")
        if statuses:
            named = ", ".join(f"{word} ({count:,})" for word, count in statuses.most_common(10))
            tally.notes.append(f"Taken as sold, unless --status WORD=cancelled is added: {named}.")

    def columns(self) -> dict[str, Array]:
        """`lines`, and the numbers of each role that has any."""
        columns = {name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)}
        if "timestamp" in self._roles:
            columns["timestamp"] = self._times.settle()
        return columns

    def _add_batch(self, batch: Batch, tally: Tally, event: str | None) -> pa.RecordBatch:
        """Returns the cells of the rows that it kept."""
        cells, lines = batch.cells, batch.lines
        users, items = coded(users_of(cells)), coded(_items_of(cells, tally.columns))
        kept = self._usable(batch, users, items, tally)
        if not kept.all():
            cells, lines = cells.filter(kept), lines[kept]
            users, items = users.filter(kept), items.filter(kept)
        self.users.add(users)
        self.items.add(items)
        if self.orders:
            self.orders.add(coded(orders_of(cells)))
        if pairs := addresses_of(batch.cells):
            self.addresses.append(pairs)
        self.counts[-1] += len(lines)
        if "timestamp" in cells.column_names:
            self._times.add(cells["timestamp"], lines)
        for role, values in self.described.items():
            values.add(coded(cells[role] if role in cells.column_names else pa.nulls(len(lines))))
        numbers = self._numbers(cells) | {"lines": lines.astype(np.uint32)}
        if "event" in self._roles:
            numbers["event"] = self.events.add(
                pa.repeat(event, len(lines)) if event else cells["event"]
            )
        for name, column in numbers.items():
            self._parts.setdefault(name, []).append(column)
        return cells

    def _numbers(self, cells: pa.RecordBatch) -> dict[str, Array]:
        names, numbers = cells.column_names, {}
        if "position" in names:
            numbers["position"] = cell.numbers(cells["position"])
        for role, if_blank in _IF_BLANK.items():
            if role in names:
                values = numbers[role] = cell.numbers(cells[role]).astype(np.float32)
                if np.isnan(values).any():
                    values[cell.blank(cells[role])] = if_blank
            elif role in self._roles or (role == "quantity" and "status" in self._roles):
                numbers[role] = np.full(len(cells), if_blank, np.float32)
        if "status" in names:
            numbers["quantity"][self._words.mean(cells["status"], "refunded")] = 0
        return numbers

    def _usable(
        self, batch: Batch, users: pa.DictionaryArray, items: pa.DictionaryArray, tally: Tally
    ) -> Array:
        no_user = as_mask(is_nobody(users.dictionary))[users.indices.to_numpy()]
        no_item = cell.blank(items.dictionary)[items.indices.to_numpy()]
        header = BESIDE.join(tally.columns[role] for role in _item_roles(tally.columns))
        is_header = as_mask(pc.equal(items.dictionary, header))[items.indices.to_numpy()]
        cancelled = np.zeros(len(no_user), bool)
        if "status" in batch.cells.column_names:
            cancelled |= self._words.mean(batch.cells["status"], "cancelled")
        if "cancelled" in batch.cells.column_names:
            cancelled |= ~cell.blank(batch.cells["cancelled"])
        tally.count(batch)
        kept = np.ones(len(no_user), bool)
        for why, rows in (
            ("blank", no_user & no_item),
            ("repeating the header", is_header),
            ("of totals", cell.totals(batch.cells, ~(no_user & no_item))),
            ("without an item", no_item),
            ("without a user", no_user),
            ("of cancelled orders", cancelled),
        ):
            tally.skip(why, batch.lines[kept & rows])
            kept &= ~rows
        return kept


def _item_roles(roles: dict[str, str]) -> list[str]:
    """A SKU can be missing, changed since the order, or shared, so the line's name goes with it."""
    if "item_id" not in roles:
        return ["title"]
    is_sku = name_key(roles["item_id"]).endswith(("sku", "artikelnummer", "ugs"))
    return ["item_id", "title"] if is_sku and "title" in roles else ["item_id"]


def _items_of(cells: pa.RecordBatch, roles: dict[str, str]) -> pa.Array:
    first, *more = (cells[role] for role in _item_roles(roles))
    if not more:
        return first
    skus, names = cell.text(first), cell.text(more[0])
    skus = pc.if_else(pc.equal(skus, ""), names, skus)
    return pc.if_else(pc.equal(names, ""), skus, pc.binary_join_element_wise(skus, names, BESIDE))
