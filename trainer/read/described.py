"""Each item's title and price, as its order lines give them."""

import numpy as np
import pyarrow as pa

from easerve.arrays import Array
from easerve.kernels import kernel

LATEST_SALES = 9  # that decide a price
MOST_DAYS = 90  # before the item's last sale


def usual_prices(items: Array, prices: Array, times: Array, item_count: int) -> pa.Array:
    """The most frequent of late. A line at no price says nothing."""
    priced = prices > 0
    items, prices, times = items[priced], prices[priced], times[priced]
    latest = _latest(items, times, np.full((item_count, LATEST_SALES), -np.inf))
    recent = times >= np.maximum(latest[:, -1], latest[:, 0] - MOST_DAYS * 86400)[items]
    return most_frequent(items[recent], pa.array(prices[recent]), times[recent], item_count)


def most_frequent(items: Array, values: pa.Array, merits: Array, item_count: int) -> pa.Array:
    """For each item. Of values that tie, the one with the highest merit on any line."""
    lines = pa.table({"item": items, "value": values, "merit": merits})
    counts = lines.group_by(["item", "value"]).aggregate([([], "count_all"), ("merit", "max")])
    counts = counts.sort_by([(name, "ascending") for name in ("count_all", "merit_max", "value")])
    places = np.full(item_count, -1)
    np.maximum.at(places, counts["item"].to_numpy(), np.arange(len(counts)))
    return counts["value"].combine_chunks().take(pa.array(places, mask=places < 0))


@kernel
def _latest(items: Array, times: Array, latest: Array) -> Array:
    """Each item's latest times, the latest first."""
    for row in range(len(items)):
        own, time = latest[items[row]], times[row]
        for place in range(len(own) if time > own[-1] else 0):
            if time > own[place]:
                own[place], time = time, own[place]
    return latest
