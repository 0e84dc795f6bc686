"""Interactions: who, what, when, and how much of a like each row is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from easerve.compiled import Array
from trainer.read.columns import INTERACTION_NAMES, Finder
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
    clock: Clock
    described: dict[str, dict[str, str]]  # for a field such as the title: each item's most frequent
    tallies: list[Tally]


class _Sieve:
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
    finder = Finder(INTERACTION_NAMES, "--column", reading.column)
    finder.refuse_unknown_roles()
    rows = Rows(reading, memory, describing)
    for table in open_tables(reading.interactions_source(str(location)), finder, reading.encoding):
        rows.add(table, roles_in(table, finder, reading))
    if not sum(rows.counts):
        check_together(rows.tallies)
    columns = rows.columns()
    sieve = _Sieve(rows, columns.pop("lines"))
    for role, values in columns.items():
        sieve.drop(f"with an unreadable {role}", np.isnan(values), unreadable=True)
    clock: Clock = "position" if "position" in columns else None
    clock = "timestamp" if "timestamp" in columns else clock
    times = columns.pop(clock) if clock else np.zeros(len(sieve.kept))
    if reading.window_days and sieve.kept.any():
        if clock != "timestamp":
            raise finder.missing(table, "timestamp")
        oldest = _newest(times[sieve.kept]) - reading.window_days * 86400
        sieve.drop(f"over {reading.window_days:g} days old", times < oldest)
    if "quantity" in columns:
        sieve.drop("returning only part of a purchase", _partial_returns(rows, columns, sieve.kept))

    present = sieve.kept.copy()
    weights = _weights(columns, reading, sieve)
    for tally, own in sieve.tables:
        tally.kept = int((sieve.kept if needs_likes else present)[own].sum())
    check_together(rows.tallies)
    del sieve, columns
    user_ids, users = rows.users.finish(present)
    item_ids, items = rows.items.finish(present)
    if not present.all():
        weights, times = weights[present], times[present]
    described = {
        role: dict(pair for _, pair in sorted((count, pair) for pair, count in counts.items()))
        for role, counts in rows.described.items()
        if counts
    }
    return Interactions(
        user_ids, item_ids, users, items, weights, times, clock, described, rows.tallies
    )


def _newest(times: Array) -> float:
    """A mistyped date in the future must not push all the others out of the window."""
    past = times[times <= np.datetime64("now").astype(float) + 86400]
    return (past if len(past) else times).max()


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


def _weights(columns: dict[str, Array], reading: Reading, sieve: _Sieve) -> Array:
    """What is dropped here stays in the histories with weight 0, so that it counts as seen."""
    if "quantity" in columns:
        sieve.drop("returned, refunded or of zero quantity: seen only", columns["quantity"] <= 0)
    if "event" in columns:
        sieve.drop("of events that weigh 0: seen only", columns["event"] == 0)
    if "rating" in columns:
        ratings, lowest = columns["rating"], reading.min_rating
        if lowest is None:
            highest = float(ratings.max(initial=0, where=sieve.kept & np.isfinite(ratings)))
            lowest = 0.8 * next((top for top in (1, 5, 10, 100) if highest <= top), highest)
        sieve.drop(f"rated under {lowest:g}: seen only", ratings < np.float32(lowest))
    return sieve.kept * columns.get("event", np.float32(1))
