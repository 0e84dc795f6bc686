"""Read the files, and join them to what the service has collected."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from easerve.arrays import Array
from easerve.catalogue.catalogue import Catalogue
from easerve.catalogue.edits import after_load
from easerve.catalogue.listing import Listing
from easerve.catalogue.tags import tag_columns
from easerve.errors import DataError
from trainer.dataset.collected import Collected
from trainer.dataset.dataset import Dataset
from trainer.read.fields import settled_numbers
from trainer.read.interactions import Interactions, read_interactions
from trainer.read.items import read_items, read_user_weights
from trainer.read.tally import Tally
from trainer.recipe import NO_ITEMS, ItemsOptions, Reading, named_numbers
from trainer.source import Source

NO_FILE = Listing(pa.table({"item_id": pa.array([], pa.string())}), *np.empty((2, 0), bool))


def load_dataset(
    location: str | Path | None,
    reading: Reading,
    memory: float = np.inf,
    collected: Collected | None = None,
    items_options: ItemsOptions | None = None,
) -> Dataset:
    column_weights = named_numbers("--column-weight", reading.column_weight)
    in_file, item_tallies = NO_FILE, list[Tally]()
    if reading.items and reading.items != NO_ITEMS:
        in_file, item_tallies = read_items(reading.items, items_options or reading)
    lacking = [name for name in ("title", "price") if name not in in_file.items.column_names]
    rows, keys = None, None
    if location is not None:
        rows = read_interactions(location, reading, memory=memory, describing=lacking)
    if collected:
        rows, keys = collected.joined(rows, reading.event_weights())
    assert rows is not None

    listing = in_file.with_sales(_sales(rows, reading))
    if in_file is NO_FILE:
        listing = replace(listing, offered=np.ones(len(listing), bool))
    edits = collected.edits if collected else {}
    if added := [item_id for item_id, edit in edits.items() if edit.added]:
        listing = listing.including(pa.array(added))
    numbers = listing.rows_of(rows.item_ids)
    if item_tallies and not listing.listed[numbers].any():
        raise DataError(
            f"No item id in the interactions (such as {rows.item_ids[0].as_py()!r}) is in "
            f"{item_tallies[0].source} (such as {in_file.ids[0].as_py()!r}). "
            "Both must use the same ids."
        )
    excluded = listing.rows_of(pa.array(reading.exclude_item, pa.string()))
    excluded, log = excluded[excluded >= 0], rows.log(numbers)
    if len(excluded):
        log.weights[np.isin(log.items, excluded, kind="table")] = 0

    fields, available = listing.items, listing.available.copy()
    available[excluded] = False
    if collected and edits:  # those that will stand once this listing is loaded
        edits = after_load(edits, collected.listing or listing, listing, collected.read_at)[0]
        catalogue = Catalogue.of(listing, excluded).edited(edits)
        fields, available = catalogue.table, catalogue.available
    tags = tag_columns(fields, column_weights)
    return Dataset(
        user_ids=rows.user_ids,
        listing=listing,
        available=available,
        log=log,
        clock=rows.clock,
        tags=[column for column in tags if column.matrix.nnz],
        user_weights=_user_weights(rows, reading),
        all_tags=tags,
        excluded=excluded,
        tallies=rows.tallies + item_tallies,
        user_keys=keys,
        matched=(int(listing.listed[numbers].sum()), len(numbers)) if item_tallies else None,
    )


def _sales(rows: Interactions, reading: Reading) -> pa.Table:
    """The items of the orders, with the title and the price that the orders give them."""
    columns = {"item_id": rows.item_ids}
    for name, by_id in rows.described.items():
        cells = pa.array(map(by_id.get, rows.item_ids.to_pylist()), pa.string())
        if name == "price":
            prices = settled_numbers(cells, "The price column", reading.decimal)
            cells = pa.array(prices, from_pandas=True)
        columns[name] = cells
    return pa.table(columns)


def _user_weights(rows: Interactions, reading: Reading) -> Array:
    weights = np.ones(len(rows.user_ids), np.float32)
    if reading.user_weights:
        given = read_user_weights(Source(str(reading.user_weights)), reading)
        weights[:] = [given.get(user_id, 1) for user_id in rows.user_ids.to_pylist()]
    return weights
