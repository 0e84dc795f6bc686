"""When each item first and last sold, and how much it has sold of late."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER
from easerve.arrays import Array
from easerve.clock import DAY
from easerve.kernels import kernel

RECENT_DAYS = 30


class Sales(NamedTuple):
    first: Array  # infinite for an item without any
    last: Array
    recent: Array  # orders

    def fields(self, is_dated: bool) -> dict[str, pa.Array]:
        unsold = np.isinf(self.first) | (not is_dated)
        first, last = (
            pa.array(
                np.where(unsold, 0, times).astype(np.int64), pa.timestamp("s", "UTC"), mask=unsold
            )
            for times in (self.first, self.last)
        )
        return {"first_sale": first, "last_sale": last, "recent_sales": pa.array(self.recent)}


def sales_in(log: Histories, item_count: int, target: int, end: float, by_shop: bool) -> Sales:
    """Without an `end`, every sale is recent. `by_shop` leaves out what browsers claim."""
    sales = Sales(np.full(item_count, np.inf), np.full(item_count, -np.inf), np.zeros(item_count))
    since = end - RECENT_DAYS * DAY if end else -np.inf
    _count(
        log.offsets, log.items, log.weights, log.times, log.kinds, target, since, by_shop, *sales
    )
    return sales


@kernel
def _count(
    offsets: Array,
    items: Array,
    weights: Array,
    times: Array,
    kinds: Array,
    target: int,
    since: float,
    by_shop: bool,
    first: Array,
    last: Array,
    recent: Array,
) -> None:
    for user in range(len(offsets) - 1):
        item, time = -1, 0.0
        for k in range(offsets[user], offsets[user + 1]):
            kind = kinds[k] if by_shop else kinds[k] % FROM_BROWSER
            if kind <= target and weights[k] > 0 and (items[k] != item or times[k] != time):
                item, time = items[k], times[k]
                first[item], last[item] = min(first[item], time), max(last[item], time)
                recent[item] += time > since
