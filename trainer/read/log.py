"""Rows in any order become a log: each user's entries in time order, repeats included."""

import numpy as np

from easerve.compiled import Array, kernel, run_all, spans
from easerve.model.histories import Histories, offsets_of


def log_of(users: Array, items: Array, weights: Array, times: Array, user_count: int) -> Histories:
    """Equal times are ordered by item and then falling weight, so row order never matters."""
    offsets = offsets_of(_count(users, np.zeros(user_count, np.int64)))
    log = Histories(offsets, np.empty_like(items), np.empty_like(weights), np.empty_like(times))
    _scatter(users, items, weights, times, offsets[:-1].copy(), log.items, log.weights, log.times)
    run_all(
        lambda part: _sort(offsets[part.start : part.stop + 1], log.items, log.weights, log.times),
        spans(user_count, 2**12),
    )
    return log


def merged(log: Histories, item_count: int) -> Histories:
    """One entry for each user and item, at its latest place.

    A dislike or a return cancels what came before it. Of what is left, the strongest counts.
    """
    weights = log.weights.copy()
    latest = np.zeros(len(weights), bool)
    _merge(log.offsets, log.items, weights, latest, np.full(item_count, -1, np.int64))
    return Histories(log.offsets, log.items, weights, log.times).where(latest)


@kernel
def _count(users: Array, counts: Array) -> Array:
    for user in users:  # np.bincount would first copy them all to int64
        counts[user] += 1
    return counts


@kernel
def _scatter(
    users: Array,
    items: Array,
    weights: Array,
    times: Array,
    cursors: Array,
    new_items: Array,
    new_weights: Array,
    new_times: Array,
) -> None:
    for row in range(len(users)):
        k = cursors[users[row]]
        cursors[users[row]] += 1
        new_items[k], new_weights[k], new_times[k] = items[row], weights[row], times[row]


@kernel
def _sort(offsets: Array, items: Array, weights: Array, times: Array) -> None:
    """Shell sort: in place over three arrays, and quick on short or nearly sorted histories."""
    for user in range(len(offsets) - 1):
        start, stop = offsets[user], offsets[user + 1]
        gap = (stop - start) // 4 + 1
        while gap > 0:
            for k in range(start + gap, stop):
                item, weight, time, place = items[k], weights[k], times[k], k
                while place - gap >= start:
                    j = place - gap
                    if times[j] < time or (
                        times[j] == time
                        and (items[j] < item or (items[j] == item and weights[j] >= weight))
                    ):
                        break
                    items[place], weights[place], times[place] = items[j], weights[j], times[j]
                    place = j
                items[place], weights[place], times[place] = item, weight, time
            gap = 0 if gap == 1 else gap * 5 // 14 + 1


@kernel
def _merge(offsets: Array, items: Array, weights: Array, latest: Array, last: Array) -> None:
    for user in range(len(offsets) - 1):
        for k in range(offsets[user], offsets[user + 1]):
            before = last[items[k]]
            if before >= offsets[user]:
                latest[before] = False
                if weights[k] != 0:
                    weights[k] = max(weights[k], weights[before])
            latest[k], last[items[k]] = True, k
