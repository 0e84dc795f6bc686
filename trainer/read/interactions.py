"""Interactions: who, what, when, and how much of a like each row is."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.activity.histories import Histories
from easerve.activity.kinds import EventKind
from easerve.activity.log import log_of
from easerve.arrays import Array, places_in
from easerve.clock import newest
from trainer.read import cells as cell
from trainer.read.described import most_frequent, usual_prices
from trainer.read.events import events_of_files
from trainer.read.fields import settled_numbers
from trainer.read.formats.sources import open_tables
from trainer.read.formats.table import Table
from trainer.read.ids import as_ids, renumbered
from trainer.read.interaction_roles import roles_in
from trainer.read.problems import Problems
from trainer.read.roles import ColumnFinder
from trainer.read.rows import BESIDE, Rows
from trainer.read.shops import INTERACTION_NAMES
from trainer.read.tally import Tally, check_together
from trainer.recipe import Reading

_BY_ROW = ("users", "weights", "times", "kinds")
Clock = Literal["timestamp", "position", None]


@dataclass(frozen=True)
class Interactions:
    """One entry for each usable row."""

    user_ids: pa.Array  # distinct and sorted; `users` points into it
    item_ids: pa.Array  # a SKU stands here once for each name that it was sold under
    users: Array
    items: Array
    weights: Array  # 0 for a dislike or a return
    times: Array
    kinds: Array
    clock: Clock
    described: dict[str, pa.Array]  # the title and the price of each of `item_ids`
    tallies: list[Tally]
    item_names: pa.Array | None = None  # beside each of `item_ids`, or empty
    title_buyers: Array | None = None  # how many users' lines had each title
    addresses: pa.Table | None = None  # a customer's `id`, and an e-mail `address` of theirs
    orders: Array | None = None  # a number for each row's order or session, or -1
    lines: pa.Table | None = None  # `order`, `user`, `item`, `time`, `price` and signed `quantity`

    def where(self, kept: Array) -> "Interactions":
        """These rows, and only the items that they name."""
        if kept.all():
            return self
        used, items = np.unique(self.items[kept], return_inverse=True)
        columns: dict[str, Any] = {name: getattr(self, name)[kept] for name in _BY_ROW}
        columns["orders"] = None if self.orders is None else self.orders[kept]
        return replace(
            self, item_ids=self.item_ids.take(used), items=items.astype(np.int32), **columns
        )

    def log(self, item_numbers: Array) -> Histories:
        """With each of `item_ids` under the number given for it."""
        items, count = item_numbers[self.items], len(self.user_ids)
        return log_of(self.users, items, self.weights, self.times, self.kinds, count)


class _Skipping:
    """Takes rows out of `kept`, and tells the tally of the table that each came from."""

    def __init__(self, rows: Rows, lines: Array) -> None:
        self.kept = np.ones(len(lines), bool)
        ends = np.cumsum(rows.counts)
        self.tables = list(zip(rows.tallies, map(slice, ends - rows.counts, ends), strict=True))
        self._lines = lines

    def drop(self, why: str, marked: Array, unreadable: bool = False) -> None:
        marked = marked & self.kept
        for tally, own in self.tables:
            tally.skip(why, self._lines[own][marked[own]], unreadable)
        self.kept &= ~marked


def read_interactions(
    location: str | Path,
    reading: Reading,
    *,
    memory: float = np.inf,
    describing: Sequence[str] = (),
    needs_likes: bool = True,
    item_columns: Sequence[str] = (),
    lines_since: float | None = None,
) -> Interactions:
    """`item_columns` are those of the items file, one of which may be the id here too.

    With `lines_since`, an export of dated orders also gives its `lines` from that time on.
    """
    finder = ColumnFinder(INTERACTION_NAMES, "--column", reading.column)
    finder.refuse_unknown_roles()
    with open_tables(reading.interactions_source(str(location)), finder, reading) as tables:
        wanted = {*describing, *["price"] * (lines_since is not None)}
        rows = _collected(tables, finder, reading, memory, sorted(wanted), item_columns)
    if not sum(rows.counts):
        check_together(rows.tallies, reading.skip_bad_rows)
    columns = rows.columns()
    skipping = _Skipping(rows, columns.pop("lines"))
    for role, values in columns.items():
        skipping.drop(f"with an unreadable {role}", np.isnan(values), unreadable=True)
    clock: Clock = "position" if "position" in columns else None
    clock = "timestamp" if "timestamp" in columns else clock
    times = columns.pop(clock) if clock else np.zeros(len(skipping.kept))
    if clock == "timestamp":
        future = times > time.time() + 86400
        if 2 * future.sum() < len(times):  # if most are, the clock is in doubt, not the rows
            skipping.drop("dated in the future", future)
    if reading.window_days and skipping.kept.any():
        if clock != "timestamp":
            raise finder.missing(tables[0], "timestamp")
        oldest = newest(times[skipping.kept]) - reading.window_days * 86400
        skipping.drop(f"over {reading.window_days:g} days old", times < oldest)

    sold = None
    if (
        lines_since
        and clock == "timestamp"
        and all("order_id" in t.columns for t in rows.tallies[-1:])
    ):
        sold = _order_lines(rows, columns, times, skipping.kept & (times >= lines_since), reading)
    if "price" not in describing:
        rows.described.pop("price", None)
    present, weights, kinds = _meanings(columns, rows, reading, skipping)
    for tally, own in skipping.tables:
        tally.kept = int((skipping.kept if needs_likes else present)[own].sum())
    check_together(rows.tallies, reading.skip_bad_rows)
    del skipping, columns
    label = ", ".join(tally.source for tally in rows.tallies[:3])
    user_ids, users = renumbered(*rows.users.finish(present), label)
    lines, items = rows.items.finish(present)
    if sold:
        sold = sold.append_column("item", pa.array(places_in(lines, sold["line"].combine_chunks())))
    parts = pc.extract_regex(lines, f"(?s)^(?P<id>[^{BESIDE}]*){BESIDE}?(?P<name>.*)")
    item_ids, item_names = as_ids(parts.field("id"), label), parts.field("name")
    if not present.all():
        weights, times, kinds = weights[present], times[present], kinds[present]
    for tally in rows.tallies[-1:] if clock == "timestamp" else ():
        first, last = (
            np.datetime64(int(t), "s").astype("M8[D]") for t in (times.min(), times.max())
        )
        tally.notes.append(f"The dates run from {first} to {last}.")
    described, buyers = _described(rows, present, users, items, times, len(item_ids), reading)
    addresses = orders = None
    if rows.orders:
        names, orders = rows.orders.finish(present)
        orders -= names[:1].to_pylist() == [""]
    if rows.addresses:
        pairs = pa.concat_tables(rows.addresses).group_by(["id", "address"]).aggregate([])
        addresses = pairs.set_column(0, "id", as_ids(pairs["id"].combine_chunks(), label))
    return Interactions(
        user_ids,
        item_ids,
        users,
        items,
        weights,
        times,
        kinds,
        clock,
        described,
        rows.tallies,
        item_names,
        buyers,
        addresses,
        orders,
        sold,
    )


def _collected(
    tables: list[Table],
    finder: ColumnFinder,
    reading: Reading,
    memory: float,
    describing: Sequence[str],
    item_columns: Sequence[str],
) -> Rows:
    problems, all_roles = Problems(), []
    for table in tables:
        with problems.noted():
            all_roles.append(roles_in(table, finder, reading, item_columns))
    problems.stop()
    names = {t.name: "event" in roles for t, roles in zip(tables, all_roles, strict=True)}
    events = (
        {}
        if "event" in finder.given and not any(names.values())
        else events_of_files(names, reading.event_weights())
    )
    every = {role for roles in all_roles for role in roles} | ({"event"} if events else set())
    rows = Rows(reading, memory, every, describing)
    for table, roles in zip(tables, all_roles, strict=True):
        with problems.noted():
            rows.add(table, roles, events.get(table.name))
    problems.stop()
    return rows


def _described(
    rows: Rows,
    present: Array,
    users: Array,
    items: Array,
    times: Array,
    item_count: int,
    reading: Reading,
) -> tuple[dict[str, pa.Array], Array | None]:
    described, buyers, priced = {}, None, np.zeros(len(items), bool)
    if "price" in rows.described:
        texts, numbers = rows.described["price"].finish(present)
        prices = settled_numbers(cell.without_currency(texts), "The price column", reading.decimal)[
            numbers
        ]
        described["price"], priced = usual_prices(items, prices, times, item_count), prices > 0
    if "title" in rows.described:
        titles, numbers = rows.described["title"].finish(present)
        # A line at no price is often a warehouse note, such as `damaged`.
        has_price = np.bincount(items[priced], minlength=item_count) > 0
        told = ~cell.blank(titles)[numbers] & (priced | ~has_price[items])
        chosen = most_frequent(items[told], pa.array(numbers[told]), times[told], item_count)
        described = {"title": titles.take(chosen)} | described
        told &= numbers == chosen.fill_null(-1).to_numpy()[items]
        lines = pa.table({"item": items[told], "user": users[told]})
        pairs = lines.group_by(["item", "user"]).aggregate([])
        buyers = np.bincount(pairs["item"].to_numpy(), minlength=item_count)
    return {name: v for name, v in described.items() if v.null_count < len(v)}, buyers


def _order_lines(
    rows: Rows, columns: dict[str, Array], times: Array, kept: Array, reading: Reading
) -> pa.Table:
    assert rows.orders
    quantities = columns["quantity"] if "quantity" in columns else np.ones(len(kept))
    if "event" in columns:
        kinds = rows.events.settle(rows.tallies[-1].source)[1][columns["event"]]
        quantities = np.where(kinds == EventKind.DISLIKE, -np.abs(quantities), quantities)
        kept = kept & np.isin(kinds, (EventKind.PURCHASE, EventKind.DISLIKE))
    places, prices = np.flatnonzero(kept), np.full(kept.sum(), np.nan)
    if "price" in rows.described:
        texts = rows.described["price"]
        prices = settled_numbers(
            cell.without_currency(texts.distinct()), "The price column", reading.decimal
        )
        prices = prices[texts.numbers()[places]]
    orders, users = (
        as_ids(ids.values_at(places), "The orders") for ids in (rows.orders, rows.users)
    )
    values = {
        "time": times[places],
        "price": prices,
        "quantity": quantities[places].astype(float).round(4),
    }
    return pa.table({"order": orders, "user": users, "line": rows.items.values_at(places)} | values)


def _partial_returns(rows: Rows, columns: dict[str, Array], kept: Array) -> Array:
    """Rows that take nothing, or give back less than that user has bought of that item."""
    quantities = columns["quantity"]
    returns = kept & (quantities <= 0)
    if returns.any():
        users, items = rows.users.numbers(), rows.items.numbers()
        involved = np.flatnonzero(kept & np.isin(users, users[returns], kind="table"))
        pairs = (users[involved].astype(np.int64) << 32) + items[involved]
        pair_of = np.unique(pairs, return_inverse=True)[1]
        returns[involved] &= np.bincount(pair_of, quantities[involved])[pair_of] > 0
    return returns


def _meanings(
    columns: dict[str, Array], rows: Rows, reading: Reading, skipping: _Skipping
) -> tuple[Array, Array, Array]:
    """Which rows join the log, and each row's weight and kind.

    A return or a low rating is tallied as skipped, but joins the log as a dislike.
    """
    weights: Any = np.float32(1)
    kinds = np.full(len(skipping.kept), EventKind.PURCHASE, np.uint8)
    if "event" in columns:
        tally = rows.tallies[-1]
        by_name, kind_by_name, tally.events = rows.events.settle(tally.source)
        weights, kinds = by_name[columns["event"]], kind_by_name[columns["event"]]
        skipping.drop("of events that say nothing about taste", kinds == EventKind.IMPRESSION)
    # Only a purchase can be returned. An export of events may give a view a quantity of 0.
    bought = kinds == EventKind.PURCHASE
    if "quantity" in columns:
        partial = _partial_returns(rows, columns, skipping.kept & bought)
        skipping.drop("returning only part of a purchase", partial)
    present = skipping.kept.copy()
    if "quantity" in columns:
        returned = (columns["quantity"] <= 0) & bought
        skipping.drop("returned, refunded or of zero quantity: seen only", returned)
    if "event" in columns:
        skipping.drop("of dislikes and returns: seen only", kinds == EventKind.DISLIKE)
    if "rating" in columns:
        ratings, lowest = columns["rating"], reading.min_rating
        if lowest is None:
            highest = float(ratings.max(initial=0, where=skipping.kept & np.isfinite(ratings)))
            lowest = 0.8 * next((top for top in (1, 5, 10, 100) if highest <= top), highest)
        skipping.drop(f"rated under {lowest:g}: seen only", ratings < np.float32(lowest))
    if "count" in columns:
        # A like grows with the logarithm of its count, up to 1 for the highest twentieth.
        strengths = np.log1p(
            np.maximum(columns["count"], 0, where=skipping.kept, out=np.zeros(len(kinds), "f4"))
        )
        top = np.quantile(strengths[strengths > 0], 0.95) if strengths.any() else 1
        weights = weights * np.minimum(strengths / np.float32(top), 1)
    kinds[~skipping.kept] = EventKind.DISLIKE
    return present, skipping.kept * weights, kinds
