"""Shopify's inventory export, which has the quantities of a shop with several locations."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa

from easerve.errors import DataError
from easerve.names import name_key
from trainer.read import cells as cell
from trainer.read.fields import settled_numbers
from trainer.read.formats.sources import open_tables
from trainer.read.ids import as_ids
from trainer.read.roles import ColumnFinder, listing
from trainer.read.shops.shopify import INVENTORY, NOT_LOCATIONS, OPTIONS
from trainer.read.tally import Tally, check_together
from trainer.recipe import ItemsOptions
from trainer.source import Source

COLUMN = "Inventory at all locations"


def with_inventory(
    rows: pa.RecordBatch, tally: Tally, options: ItemsOptions
) -> tuple[pa.RecordBatch, list[Tally]]:
    """The products' rows with a column of stock, which `tally` gains as a role."""
    finder, totals, tallies = (
        ColumnFinder(INVENTORY),
        defaultdict[tuple[str, ...], float](float),
        [],
    )
    with open_tables(Source(str(options.inventory), None, "inventory"), finder, options) as tables:
        for table in tables:
            roles = finder.roles(table)
            others = [c for c in table.columns if not re.fullmatch(NOT_LOCATIONS, name_key(c))]
            counted = [roles["available"]] if "available" in roles else others
            if (
                not roles.keys() & {"handle", "sku"}
                or not counted
                or ("location" in roles and counted is others)
            ):
                raise DataError(f"{table.name} is not an inventory export. {listing(table)}")
            tallies.append(own := Tally.of(table, roles))
            own.notes.append(f"Stock is the sum of: {', '.join(counted)}.")
            for batch in table.batches(table.columns):
                own.count(batch)
                own.kept += len(batch.lines)
                # `not stocked` is none.
                numbers = (
                    settled_numbers(batch.cells[c], f"{table.name}, column {c}", options.decimal)
                    for c in counted
                )
                counts = sum(map(np.nan_to_num, numbers))
                for keys in _keys(batch.cells, roles.get("handle"), roles.get("sku")):
                    for key, count in zip(keys, np.asarray(counts).tolist(), strict=True):
                        totals[key] += count
    check_together(tallies, options.skip_bad_rows)
    roles = tally.columns
    by_row = zip(*_keys(rows, roles.get("parent"), roles.get("item_id")), strict=True)
    stock = pa.array(
        [next((totals[k] for k in own if k[1] and k in totals), None) for own in by_row],
        pa.float64(),
    )
    if stock.null_count == len(stock):
        raise DataError(f"No handle or SKU in {tallies[0].source} is in {tally.source}.")
    roles["stock"] = COLUMN
    return rows.append_column(COLUMN, stock), tallies


def _keys(
    cells: pa.RecordBatch, handle: str | None, sku: str | None
) -> list[list[tuple[str, ...]]]:
    """Each row by its handle and options, which are surer, and by its SKU."""
    by_key, blank = {name_key(name): name for name in cells.column_names}, [""] * len(cells)

    def texts(column: str | None) -> list[str]:
        return as_ids(cell.text(cells[column]), f"Column {column}").to_pylist() if column else blank

    values = zip(texts(handle), *(texts(by_key.get(name)) for name in OPTIONS), strict=True)
    has_options = next(iter(OPTIONS)) in by_key
    by_handle = [("handle", name * has_options, *rest) for name, *rest in values]
    return [list(by_handle), [("sku", value) for value in texts(sku)]]
