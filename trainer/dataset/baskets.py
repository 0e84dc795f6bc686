"""The same data with a row for each order instead of each user, for what is bought together."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER
from easerve.activity.log import log_of
from easerve.activity.rule import histories_from
from easerve.arrays import Array, offsets_of
from trainer.dataset.dataset import Dataset
from trainer.read.interactions import Interactions

ONE_VISIT = 1800  # seconds. Without a number for the order, a longer pause starts another.
FEWEST_TOGETHER = 0.05  # of the takes. If fewer share an order, the data does not tell of orders.


def named_orders(rows: Interactions, numbers: Array) -> tuple[Histories, Histories] | None:
    """A log for each order that the files name, and the users' log of their other rows."""
    if rows.orders is None:
        return None
    is_named = rows.orders >= 0
    columns = numbers[rows.items], rows.weights, rows.times, rows.kinds
    # Some shops number each customer's orders from 1.
    pairs = (rows.orders[is_named].astype(np.int64) << 32) + rows.users[is_named]
    distinct, orders = np.unique(pairs, return_inverse=True)
    items, weights, times, kinds = (column[is_named] for column in columns)
    named = log_of(orders.astype(np.int32), items, weights, times, kinds, len(distinct))
    items, weights, times, kinds = (column[~is_named] for column in columns)
    return named, log_of(rows.users[~is_named], items, weights, times, kinds, len(rows.user_ids))


def baskets_of(data: Dataset, min_users: int) -> Dataset | None:
    """Only the shop's own events count, and only items that `min_users` people have taken."""
    is_shown = data.buyers >= min_users

    def takes(log: Histories) -> Histories:
        return log.where(data.takes(log) & (log.kinds < FROM_BROWSER) & is_shown[log.items])

    named, others = data.orders or (None, data.log)
    parts = [takes(named)] if named else []
    if data.clock:
        parts.append(_at_one_time(takes(others), ONE_VISIT if data.clock == "timestamp" else 0))
    if not parts:
        return None
    baskets = histories_from(_stacked(parts))
    sizes = baskets.lengths
    if sizes[sizes > 1].sum() <= FEWEST_TOGETHER * len(baskets.items):
        return None
    offsets = np.unique(baskets.offsets)
    is_dated = data.clock == "timestamp"
    times = np.repeat(baskets.times[offsets[1:] - 1] * is_dated, np.diff(offsets))
    return replace(
        data,
        user_ids=pa.nulls(len(offsets) - 1, pa.string()),
        log=Histories(offsets, baskets.items, baskets.weights, times, baskets.kinds),
        clock="timestamp" if is_dated else None,
        user_weights=np.ones(len(offsets) - 1, np.float32),
        available=data.on_offer,
        drops_stopped=False,
        served=None,
        orders=None,
        is_baskets=True,
    )


def _at_one_time(log: Histories, pause: float) -> Histories:
    starts = np.flatnonzero(np.diff(log.times, prepend=-np.inf) > pause)
    return replace(log, offsets=np.union1d(starts, log.offsets))


def _stacked(parts: list[Histories]) -> Histories:
    lengths, items, weights, times, kinds = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("lengths", "items", "weights", "times", "kinds")
    )
    return Histories(offsets_of(lengths), items, weights, times, kinds)
