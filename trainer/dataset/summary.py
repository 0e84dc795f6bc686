"""What was read, in plain lines."""

import shlex
from collections.abc import Iterator

import numpy as np

from trainer.dataset.dataset import Dataset

MOST_NAMED = 20


def summary(data: Dataset, min_users: int) -> Iterator[str]:
    yield from map(str, data.tallies)
    yield f"{len(data.log):,} users, {data.item_count:,} items, {data.item_users.sum():,} likes"
    if data.unlisted is not None and len(data.unlisted):
        share = data.item_users[data.unlisted].sum() / max(1, data.item_users.sum())
        most_liked = data.unlisted[np.argsort(-data.item_users[data.unlisted], kind="stable")[:5]]
        examples = ", ".join(map(repr, data.listing.ids.take(most_liked).to_pylist()))
        yield (
            f"{len(data.unlisted):,} item ids, with {share:.0%} of the likes, are not in the items "
            f"file, such as {examples}."
        )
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
