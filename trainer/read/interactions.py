"""Interactions: who, what, when, and how much of a like each row is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from easerve.activity.histories import Histories
from easerve.activity.kinds import EventKind
from easerve.activity.log import log_of
from easerve.arrays import Array
from easerve.clock import newest
from trainer.read.roles import INTERACTION_NAMES, ColumnFinder
from trainer.read.rows import Rows, roles_in
from trainer.read.sources import open_tables
from trainer.read.tally import Tally, check_together
from trainer.recipe import Reading

Clock = Literal["timestamp", "position", None]


@dataclass(frozen=True)
class Interactions:
    """One entry for each usable row."""

    user_ids: pa.Array  # distinct and sorted; `users` points into it
    item_ids: pa.Array
    users: Array
    items: Array
    weights: Array  # 0 for a dislike or a return
    times: Array
    kinds: Array
    clock: Clock
    described: dict[str, dict[str, str]]  # for a field such as the title: each item's most frequent
    tallies: list[Tally]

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
) -> Interactions:
    finder = ColumnFinder(INTERACTION_NAMES, "--column", reading.column)
    finder.refuse_unknown_roles()
    rows = Rows(reading, memory, describing)
    for table in open_tables(reading.interactions_source(str(location)), finder, reading.encoding):
        rows.add(table, roles_in(table, finder, reading))
    if not sum(rows.counts):
        check_together(rows.tallies)
    columns = rows.columns()
    skipping = _Skipping(rows, columns.pop("lines"))
    for role, values in columns.items():
        skipping.drop(f"with an unreadable {role}", np.isnan(values), unreadable=True)
    clock: Clock = "position" if "position" in columns else None
    clock = "timestamp" if "timestamp" in columns else clock
    times = columns.pop(clock) if clock else np.zeros(len(skipping.kept))
    if reading.window_days and skipping.kept.any():
        if clock != "timestamp":
            raise finder.missing(table, "timestamp")
        oldest = newest(times[skipping.kept]) - reading.window_days * 86400
        skipping.drop(f"over {reading.window_days:g} days old", times < oldest)

    present, weights, kinds = _meanings(columns, rows, reading, skipping)
    for tally, own in skipping.tables:
        tally.kept = int((skipping.kept if needs_likes else present)[own].sum())
    check_together(rows.tallies)
    del skipping, columns
    user_ids, users = rows.users.finish(present)
    item_ids, items = rows.items.finish(present)
    if not present.all():
        weights, times, kinds = weights[present], times[present], kinds[present]
    described = {
        role: dict(pair for _, pair in sorted((count, pair) for pair, count in counts.items()))
        for role, counts in rows.described.items()
        if counts
    }
    return Interactions(
        user_ids, item_ids, users, items, weights, times, kinds, clock, described, rows.tallies
    )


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
    kinds[~skipping.kept] = EventKind.DISLIKE
    return present, skipping.kept * weights, kinds
