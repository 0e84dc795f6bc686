"""Items' `stock` and `in_stock`, once edits are applied to their variants."""

from typing import Any

import numpy as np

from easerve.arrays import offsets_of, ranges
from easerve.catalogue.edits import Edit
from easerve.catalogue.listing import Listing
from easerve.catalogue.stock import STOCK_FIELDS, Stock


def edited_stock(listing: Listing, by_row: dict[int, Edit]) -> dict[int, dict[str, Any]]:
    """The two fields, for the place of each edit that changes either. The latest word counts."""
    touched = [
        (place, row, edit)
        for place, (row, edit) in enumerate(by_row.items())
        if edit.variants or any(name in edit.fields for name in STOCK_FIELDS)
    ]
    if not touched:
        return {}
    rows, owners = np.array([row for _, row, _ in touched], np.int32), listing.variants["item"]
    starts, stops = (np.searchsorted(owners.to_numpy(), rows, side) for side in ("left", "right"))
    lengths = np.maximum(1, stops - starts)  # an item without variants gets one that is blank
    blank = np.repeat(stops == starts, lengths)
    variants = listing.variants.take(np.ma.array(ranges(starts, lengths), mask=blank))
    stock, offsets = Stock.of(variants), offsets_of(lengths).tolist()
    variant_ids, totals = variants["variant_id"].to_pylist(), {}

    for number, (place, _, edit) in enumerate(touched):
        own = slice(offsets[number], offsets[number + 1])
        changes = [(edit.fields, own)]
        for k in range(own.start, own.stop) if edit.variants else ():
            changes.append((edit.variants.get(variant_ids[k], {}), slice(k, k + 1)))
        steps = [
            (values[name][1], name == "in_stock", values[name][0], where)
            for values, where in changes
            for name in STOCK_FIELDS
            if name in values
        ]
        for _, is_word, value, where in sorted(steps, key=lambda step: step[:2]):
            if is_word:
                stock.in_stock[where] = value
                continue
            # A count for several variants does not say which of them has any.
            is_shared = value > 0 and where.stop - where.start > 1
            stock.counts[where], stock.in_stock[where] = np.nan if is_shared else value, np.nan
            totals[place] = value if where == own else float(np.nansum(stock.counts[own]))

    in_stock = stock.by_item(np.repeat(np.arange(len(rows)), lengths), len(rows)).tolist()
    return {
        place: {"in_stock": word} | ({"stock": totals[place]} if place in totals else {})
        for (place, *_), word in zip(touched, in_stock, strict=True)
    }
