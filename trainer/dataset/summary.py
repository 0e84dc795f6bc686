"""What was read, in plain lines."""

import shlex
from collections.abc import Iterator

import numpy as np

from easerve.arrays import Array
from easerve.registry.manifest import Finding
from trainer.dataset.dataset import Dataset

MOST_NAMED, EXAMPLES = 20, 5
MANY_UNMATCHED = 0.05  # of the pairs
MANY_UNSOLD = 0.25  # of the items for sale
_SAME_IDS = "If these are the same products, export both files with the same ids, as text."


def summary(data: Dataset, min_users: int) -> Iterator[str]:
    yield from map(str, data.tallies)
    yield (
        f"{len(data.log):,} users, {data.item_count:,} items, "
        f"{data.item_users.sum():,} pairs of a user and an item"
    )
    yield from (f"{one.text} {one.remedy}".strip() for one in findings(data, min_users))


def findings(data: Dataset, min_users: int) -> Iterator[Finding]:
    if data.unlisted is not None:
        yield from _unmatched(data, data.unlisted)
    yield from (Finding(text=text) for text in _remarks(data, min_users))


def _unmatched(data: Dataset, unlisted: Array) -> Iterator[Finding]:
    """Old products are in the orders alone, and new ones in the items file alone. Many are not."""
    share = data.item_users[unlisted].sum() / max(1, data.item_users.sum())
    if len(unlisted):
        most_sold = unlisted[np.argsort(-data.item_users[unlisted], kind="stable")]
        yield Finding(
            text=f"{len(unlisted):,} item ids, with {share:.0%} of the pairs, are not in the items "
            f"file, such as {_examples(data, most_sold)}.",
            remedy=_SAME_IDS * bool(share >= MANY_UNMATCHED),
        )
    listed, in_orders = data.listing.listed, np.zeros(data.item_count, bool)
    in_orders[data.log.items] = True
    if len(unsold := np.flatnonzero(listed & ~in_orders)) and in_orders.any():
        is_suspect = len(unlisted) > 0 and len(unsold) >= MANY_UNSOLD * listed.sum()
        yield Finding(
            text=f"{len(unsold):,} of the items file's {listed.sum():,} items match no order, "
            f"such as {_examples(data, unsold)}.",
            remedy=_SAME_IDS * bool(is_suspect),
        )


def _examples(data: Dataset, rows: Array) -> str:
    return ", ".join(map(repr, data.listing.ids.take(rows[:EXAMPLES]).to_pylist()))


def _remarks(data: Dataset, min_users: int) -> Iterator[str]:
    if unavailable := (~data.available).sum():
        yield f"{unavailable:,} items are unlisted, drafts, out of stock or left out."
    if len(stopped := np.flatnonzero(data.stopped)):
        example = data.listing.ids[stopped[data.item_users[stopped].argmax()]].as_py()
        yield (
            f"{len(stopped):,} items have stopped selling, and are not offered until they sell "
            f"again. To keep one: --include-item={shlex.quote(example)}"
        )
    for column in data.tags:
        yield f"Tags from {column.name} ({column.role}): {column.matrix.shape[0]:,}"
    if rare := ((data.buyers > 0) & (data.buyers < min_users)).sum():
        fate = "are not shown" if data.unlisted is None else "take part through their tags only"
        yield f"{rare:,} items have fewer than {min_users} users (min_users), and {fate}."
    if len(data.left_out):
        shown = data.listing.items.take(data.left_out[:MOST_NAMED]).to_pylist()
        named = ", ".join(f"{i['item_id']} ({i.get('title') or 'no title'})" for i in shown)
        more = ", ..." * (len(data.left_out) > MOST_NAMED)
        yield (
            f"{len(data.left_out):,} are left out as fees, vouchers or notes without a price: "
            f"{named}{more}. To bring one back: --include-item={shlex.quote(shown[0]['item_id'])}"
        )
