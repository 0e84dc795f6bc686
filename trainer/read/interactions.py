"""Rows of interactions: who, what, when, and whether it was a like."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from easerve.compiled import Array
from easerve.errors import DataError
from trainer.read import cells as cell
from trainer.read.columns import Finder, listing
from trainer.read.ids import Numbering, coded
from trainer.read.sources import open_table
from trainer.read.table import Batch, Table
from trainer.read.tally import Tally
from trainer.read.times import Times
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
    tally: Tally


def read_interactions(path: Path, reading: Reading, *, judged: bool = True) -> Interactions:
    """`judged` is off for histories to score, which need not hold a single like."""
    finder = Finder(reading.column)
    table = open_table(path, finder, reading)
    roles = _roles(table, finder, reading)
    tally = Tally(table.name)
    users, items = Numbering(), Numbering()
    times = Times(f"{table.name}, column {roles.get('timestamp')}", reading.date_order)
    parts: dict[str, list[Array]] = {}
    for batch in table.batches(list(roles.values())):
        user_ids, item_ids = (coded(batch.cells[roles[role]]) for role in ("user_id", "item_id"))
        kept = _named_rows(batch, _missing(user_ids), _missing(item_ids), tally)
        cells, lines = batch.cells, batch.lines
        if not kept.all():
            cells, lines = cells.filter(kept), lines[kept]
            user_ids, item_ids = user_ids.filter(kept), item_ids.filter(kept)
        users.add(user_ids)
        items.add(item_ids)
        parts.setdefault("lines", []).append(lines.astype(np.uint32))
        if "timestamp" in roles:
            times.add(cells[roles["timestamp"]], lines)
        for role in roles.keys() & {"position", "rating", "quantity"}:
            kind = np.float64 if role == "position" else np.float32
            parts.setdefault(role, []).append(cell.numbers(cells[roles[role]]).astype(kind))
    if not parts:
        tally.check()
    columns = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    lines = columns.pop("lines")
    if "timestamp" in roles:
        columns["timestamp"] = times.settle()

    kept = np.ones(len(lines), bool)
    for role, values in columns.items():
        unreadable = kept & np.isnan(values)
        tally.skip(f"with an unreadable {roles[role]}", lines[unreadable], unreadable=True)
        kept &= ~unreadable
    liked = _likes(columns, kept, lines, reading, tally)
    tally.kept = int((liked if judged else kept).sum())
    tally.check()

    clock: Clock = "timestamp" if "timestamp" in roles else None
    clock = "position" if "position" in roles else clock
    moments = columns[clock] if clock else np.zeros(len(kept))
    user_ids, user_numbers = users.finish(kept)
    item_ids, item_numbers = items.finish(kept)
    if not kept.all():
        liked, moments = liked[kept], moments[kept]
    weights = liked.astype(np.float32)
    return Interactions(
        user_ids, item_ids, user_numbers, item_numbers, weights, moments, clock, tally
    )


def _roles(table: Table, finder: Finder, reading: Reading) -> dict[str, str]:
    finder.check_given(table)
    roles = {role: finder.require(table, role) for role in ("user_id", "item_id")}
    for role in ("timestamp", "position", "rating", "quantity"):
        if column := finder.find(table, role):
            roles[role] = column
    if "timestamp" in roles:
        roles.pop("position", None)
    if reading.min_rating is not None and "rating" not in roles:
        raise DataError(
            f"--min-rating needs a rating column, and {table.name} has none. {listing(table)}"
        )
    return roles


def _missing(ids: pa.DictionaryArray) -> Array:
    return cell.blank(ids.dictionary)[ids.indices.to_numpy()]


def _named_rows(batch: Batch, no_user: Array, no_item: Array, tally: Tally) -> Array:
    tally.read += len(batch.lines) + len(batch.broken)
    tally.skip("with more cells than the header", np.array(batch.broken), unreadable=True)
    tally.skip("blank", batch.lines[no_user & no_item])
    tally.skip("without an item", batch.lines[no_item & ~no_user])
    tally.skip("without a user", batch.lines[no_user & ~no_item])
    return ~(no_user | no_item)


def _likes(
    columns: dict[str, Array], kept: Array, lines: Array, reading: Reading, tally: Tally
) -> Array:
    liked = kept.copy()
    if "quantity" in columns:
        returned = liked & (columns["quantity"] <= 0)
        tally.skip("returned or of zero quantity: seen, not liked", lines[returned])
        liked &= ~returned
    if "rating" in columns and kept.any():
        ratings, lowest = columns["rating"], reading.min_rating
        if lowest is None:
            highest = ratings[kept].max()
            lowest = 0.8 * next((top for top in (1, 5, 10, 100) if highest <= top), float(highest))
        low = liked & (ratings < np.float32(lowest))
        tally.skip(f"rated under {lowest:g}: seen, not liked", lines[low])
        liked &= ~low
    return liked
