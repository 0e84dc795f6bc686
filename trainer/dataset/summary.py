"""What was read, in plain lines."""

import shlex
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from easerve.arrays import as_mask
from trainer.dataset.dataset import Dataset

_NOT_A_PRODUCT = (
    r"(?i)^(\S+[ _-]){0,3}(postage|shipping|delivery|carriage|fees?|charges?|discount|commission"
    r"|samples|donation|tip|debt)$|^manual$|gift.?(card|voucher|certificate)|\bvoucher"
)
MOST_NAMED = 20


def summary(data: Dataset, min_users: int) -> Iterator[str]:
    yield from map(str, data.tallies)
    yield f"{len(data.log):,} users, {data.item_count:,} items, {data.item_users.sum():,} likes"
    if data.matched:
        yield "{:,} of the interactions' {:,} item ids are in the items file.".format(*data.matched)
    if unavailable := (~data.available).sum():
        yield f"{unavailable:,} items are unlisted, unpublished, out of stock or excluded."
    for column in data.tags:
        yield f"Tags from {column.name} ({column.role}): {column.matrix.shape[0]:,}"
    if rare := ((data.item_users > 0) & (data.item_users < min_users)).sum():
        yield (
            f"{rare:,} items have fewer than {min_users} users (min_users) "
            "and take part through their tags only."
        )
    yield from _likely_non_products(data)


def _likely_non_products(data: Dataset) -> Iterator[str]:
    items = data.listing.items
    ids = items["item_id"]
    names = pc.coalesce(items["title"], ids) if "title" in items.column_names else ids
    likely = np.flatnonzero(
        as_mask(pc.match_substring_regex(names, _NOT_A_PRODUCT)) & data.available
    )
    likely = likely[np.argsort(-data.item_users[likely], kind="stable")][:MOST_NAMED]
    if len(likely):
        found = ", ".join(f"{ids[item]} ({names[item]})" for item in likely)
        yield f"These may not be products: {found}. To leave them out, add:"
        yield "  " + " ".join(f"--exclude-item={shlex.quote(ids[item].as_py())}" for item in likely)
