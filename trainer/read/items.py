"""The items file, as one row an item with typed fields."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.errors import DataError
from trainer.read import cells as cell
from trainer.read.columns import Finder
from trainer.read.fields import typed
from trainer.read.sources import open_table
from trainer.read.tally import Tally
from trainer.recipe import Reading


def read_items(path: Path, reading: Reading) -> tuple[pa.Table, Tally]:
    """`item_id`, distinct, and then every column that holds something."""
    finder = Finder(reading.column)
    table = open_table(path, finder, reading)
    id_column = finder.require(table, "item_id", last_resort="id")
    tally = Tally(table.name)
    batches = list(table.batches(table.columns))
    if not batches:
        tally.check()
    for batch in batches:
        tally.read += len(batch.lines) + len(batch.broken)
        tally.skip("with more cells than the header", np.array(batch.broken), unreadable=True)
    lines = np.concatenate([batch.lines for batch in batches])
    order = np.argsort(lines, kind="stable")
    rows, lines = pa.concat_batches([batch.cells for batch in batches]).take(order), lines[order]

    ids = cell.text(rows[id_column])
    named = ~cell.blank(ids)
    tally.skip("without an item", lines[~named])
    first = cell.floats(pc.index_in(ids, value_set=ids)) == np.arange(len(ids))
    tally.skip("repeating an earlier item", lines[named & ~first])
    kept = named & first
    tally.kept = int(kept.sum())
    tally.check()

    fields = {"item_id": ids.filter(kept)}
    for name in table.columns:
        if name not in (id_column, "item_id"):
            label = f"{table.name}, column {name}"
            field = typed(rows[name].filter(kept), lines[kept], label, reading)
            if field.null_count < len(field):
                fields[name] = field
    return pa.table(fields), tally


def read_user_weights(path: Path, reading: Reading) -> dict[str, float]:
    finder = Finder(reading.column)
    table = open_table(path, finder, reading)
    user_column, weight_column = (finder.require(table, role) for role in ("user_id", "weight"))
    weights: dict[str, float] = {}
    for batch in table.batches([user_column, weight_column]):
        users, values = (
            cell.text(batch.cells[user_column]),
            cell.numbers(batch.cells[weight_column]),
        )
        for line in [*batch.broken, *batch.lines[~cell.blank(users) & ~(values >= 0)]]:
            raise DataError(f"{table.name}, line {line}: a weight must be a number, 0 or more.")
        weights.update(zip(users.to_pylist(), values.tolist(), strict=True))
    return weights
