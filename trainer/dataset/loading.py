"""Read the files, and join them to what the service has collected."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.activity.histories import Histories
from easerve.activity.log import joined_logs
from easerve.arrays import Array, as_mask, spans
from easerve.catalogue.catalogue import Catalogue
from easerve.catalogue.edits import after_load
from easerve.catalogue.listing import Listing
from easerve.catalogue.tags import tag_columns
from easerve.clock import DAY
from easerve.errors import DataError
from trainer.dataset.baskets import named_orders
from trainer.dataset.browsers import with_browsers
from trainer.dataset.collected import Collected
from trainer.dataset.copies import without_copies
from trainer.dataset.dataset import Dataset
from trainer.dataset.matching import matched
from trainer.dataset.non_products import non_products
from trainer.read.interactions import Interactions, read_interactions
from trainer.read.items import open_items
from trainer.read.problems import Problems
from trainer.read.tally import Tally
from trainer.read.user_weights import read_user_weights
from trainer.recipe import NO_ITEMS, ItemsOptions, Reading, named_numbers

LINE_DAYS = 90  # the orders of so many days go into the reports
NO_FILE = Listing(pa.table({"item_id": pa.array([], pa.string())}), *np.empty((2, 0), bool))


def load_dataset(
    location: str | Path | None,
    reading: Reading,
    memory: float = np.inf,
    collected: Collected | None = None,
    items_options: ItemsOptions | None = None,
    min_users: int | None = 1,
) -> Dataset:
    """`min_users` of None takes the default for this data."""
    column_weights = named_numbers("--column-weight", reading.column_weight)
    since = collected.read_at - LINE_DAYS * DAY if collected and collected.wants_lines else None
    rows, in_file, item_tallies, weights = _read(
        location, reading, memory, items_options or reading, since
    )
    lines = None
    sold, title_buyers = pa.table({"item_id": in_file.ids[:0]}), np.empty(0)
    if rows:
        rows = matched(rows, in_file)
        if lines := rows.lines and rows.lines.filter(pc.field("item") >= 0):
            lines = lines.append_column("item_id", rows.item_ids.take(lines["item"]))
        sold = pa.table({"item_id": rows.item_ids} | rows.described)
        title_buyers = np.zeros(len(sold)) if rows.title_buyers is None else rows.title_buyers
    posted = browsers = people = None
    if collected:
        rows, posted, browsers, people = collected.joined(rows, reading.event_weights())
    assert rows is not None
    named = pa.concat_arrays([rows.item_ids, posted.item_ids]) if posted else rows.item_ids

    # What only erased users bought is left out, and what only the shop's events name is added.
    is_left = as_mask(pc.is_in(sold["item_id"].combine_chunks(), named))
    order = np.flatnonzero(is_left)[np.argsort(title_buyers[is_left], kind="stable")]
    # Of a product's SKUs, the last stands.
    sold, title_buyers = sold.take(order), title_buyers[order]
    edits = collected.edits if collected else {}
    added = [item_id for item_id, edit in edits.items() if edit.added]
    listing = in_file.with_sales(sold).including(
        pa.concat_arrays([named, pa.array(added, pa.string())])
    )
    numbers = listing.rows_of(named)
    if item_tallies and location and len(numbers) and not listing.listed[numbers].any():
        raise DataError(
            f"No item id in the interactions (such as {named[0].as_py()!r}) is in "
            f"{item_tallies[0].source} (such as {in_file.ids[0].as_py()!r}). "
            "Both must use the same ids."
        )
    log, orders = rows.log(numbers), named_orders(rows, numbers)
    if posted and len(posted.items):
        more = without_copies(posted.log(numbers[len(rows.item_ids) :]), log)
        log, orders = joined_logs(log, more), orders and (orders[0], joined_logs(orders[1], more))
    excluded, left_out = _excluded(listing, log, rows, reading, sold["item_id"], added)
    log, served = _without(log, excluded), None
    if browsers and len(browsers.items):
        theirs = browsers.log(listing.rows_of(browsers.item_ids))
        theirs = without_copies(theirs.where(theirs.items >= 0), log)
        log, served = with_browsers(log, _without(theirs, excluded))
    if not len(log.items) and (location or not item_tallies):
        raise DataError(
            "There is nothing to train on. Name a file or --items, or post events with the key. "
            "A token's events count only for items that the shop has named, and no erased user's."
        )

    included = listing.rows_of(pa.array(reading.include_item + added, pa.string()))
    data = Dataset(
        user_ids=rows.user_ids,
        listing=listing,
        available=listing.available,
        log=log,
        clock=rows.clock,
        tags=[],
        user_weights=_user_weights(rows, weights),
        excluded=excluded,
        left_out=left_out,
        tallies=rows.tallies + item_tallies,
        people=people,
        served=served,
        orders=orders,
        lines=lines,
        drops_stopped=in_file is NO_FILE,
        included=included[included >= 0],
        unlisted=np.unique(numbers[~listing.listed[numbers]]) if item_tallies else None,
    )
    # What only orders tell is shown once enough buyers have told it.
    fewest = min_users or data.default_min_users
    if in_file is NO_FILE:
        listing = replace(
            listing,
            offered=data.buyers >= fewest
            if fewest > 1
            else np.isin(np.arange(len(listing)), numbers),
        )
    if "title" in listing.from_orders:
        told_by = np.zeros(len(listing))
        told_by[listing.rows_of(sold["item_id"].combine_chunks())] = title_buyers
        # An item that only its own buyers see keeps a title that all of them know.
        listing = _without_titles(
            listing, told_by < np.where(listing.offered, fewest, np.minimum(data.buyers, fewest))
        )

    fields, available = listing.items, listing.available.copy()
    available[excluded] = False
    if collected and edits:  # those that will stand once this listing is loaded
        edits = after_load(edits, collected.listing or listing, listing, collected.read_at)[0]
        catalogue = Catalogue.of(listing, excluded).edited(edits)
        fields, available = catalogue.table, catalogue.available
    tags = tag_columns(fields, column_weights)
    return data.with_catalogue(listing, available, tags)


def _without(log: Histories, items: Array) -> Histories:
    """They stay seen, and teach nothing."""
    if len(items):
        log.weights[np.isin(log.items, items, kind="table")] = 0
    return log


def _without_titles(listing: Listing, marked: Array) -> Listing:
    items = listing.items
    titles = pc.if_else(marked, None, items["title"])
    return replace(
        listing, items=items.set_column(items.column_names.index("title"), "title", titles)
    )


def _read(
    location: str | Path | None,
    reading: Reading,
    memory: float,
    options: ItemsOptions,
    lines_since: float | None,
) -> tuple[Interactions | None, Listing, list[Tally], dict[str, float]]:
    """Every file, so that one run names what is wrong with each."""
    problems, rows, file, weights = Problems(), None, None, {}
    in_file, tallies = NO_FILE, list[Tally]()
    with ExitStack() as stack:
        if reading.items and reading.items != NO_ITEMS:
            with problems.noted():
                file = stack.enter_context(open_items(reading.items, options))
        if location is not None:
            with problems.noted():
                rows = read_interactions(
                    location,
                    reading,
                    memory=memory,
                    describing=[
                        name for name in ("title", "price") if not file or file.lacks(name)
                    ],
                    item_columns=file.columns if file else (),
                    lines_since=lines_since,
                )
        if file:
            with problems.noted():
                in_file, tallies = file.read(
                    rows.tallies[0].columns.get("item_id") if rows else None
                )
    if reading.user_weights:
        with problems.noted():
            weights = read_user_weights(reading)
    problems.stop()
    return rows, in_file, tallies, weights


def _excluded(
    listing: Listing,
    log: Histories,
    rows: Interactions,
    reading: Reading,
    sold: pa.Array,
    added: list[str],
) -> tuple[Array, Array]:
    """All rows that are left out, and those of them that the user did not name."""
    named, kept = (
        listing.rows_of(pa.array(ids, pa.string()))
        for ids in (reading.exclude_item, reading.include_item + added)
    )
    is_order_export = any(
        t.columns.keys() & {"order_id", "price", "quantity"} for t in rows.tallies
    )
    likes = np.zeros(len(listing), np.int64)
    for part in spans(len(log.items), 2**20):  # in pieces, since bincount copies what it counts
        likes += np.bincount(log.items[part][log.weights[part] > 0], minlength=len(listing))
    found = np.setdiff1d(
        non_products(listing, likes, is_order_export, sold), np.append(named, kept)
    )
    return np.union1d(named[named >= 0], found), found[np.argsort(-likes[found], kind="stable")]


def _user_weights(rows: Interactions, given: dict[str, float]) -> Array:
    if not given:
        return np.ones(len(rows.user_ids), np.float32)
    return np.array([given.get(user_id, 1) for user_id in rows.user_ids.to_pylist()], np.float32)
