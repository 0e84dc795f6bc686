"""Events in any order become a log: each user's events in time order, repeats included."""

import numpy as np

from easerve.activity.histories import Histories
from easerve.arrays import Array, offsets_of, spans
from easerve.kernels import kernel
from easerve.threads import run_all

Entries = list[tuple[int, float, float, int]]  # an item, a weight, a time and a kind


def log_of(
    users: Array, items: Array, weights: Array, times: Array, kinds: Array, user_count: int
) -> Histories:
    """Equal times are ordered by item and then by kind, so the order of rows never matters."""
    offsets = offsets_of(_count(users, np.zeros(user_count, np.int64)))
    given = items, weights, times, kinds
    columns = tuple(map(np.empty_like, given))
    _scatter(users, offsets[:-1].copy(), given, columns)
    run_all(
        lambda part: _sort(offsets[part.start : part.stop + 1], *columns), spans(user_count, 2**12)
    )
    return Histories(offsets, columns[0], columns[1], columns[2], columns[3])


def joined_logs(first: Histories, second: Histories) -> Histories:
    """Of the same users."""
    names = "owners", "items", "weights", "times", "kinds"
    owners, items, weights, times, kinds = (
        np.append(getattr(first, n), getattr(second, n)) for n in names
    )
    return log_of(owners, items, weights, times, kinds, len(first))


def extended(log: Histories, events: Entries, stated: Entries) -> Histories:
    """One user's log with events merged in by time, and then what a request states."""
    old = log.items, log.weights, log.times, log.kinds
    new = zip(*events, *stated, strict=True)
    items, weights, times, kinds = (
        np.concatenate((column, np.array(more, column.dtype)))
        for column, more in zip(old, new, strict=True)
    )
    if events:
        _sort(np.array((0, len(items) - len(stated))), items, weights, times, kinds)
    return Histories(np.array((0, len(items))), items, weights, times, kinds)


@kernel
def _count(users: Array, counts: Array) -> Array:
    for user in users:  # np.bincount would first copy them all to int64
        counts[user] += 1
    return counts


@kernel
def _scatter(users: Array, cursors: Array, old: tuple[Array, ...], new: tuple[Array, ...]) -> None:
    for row in range(len(users)):
        k = cursors[users[row]]
        cursors[users[row]] += 1
        new[0][k], new[1][k] = old[0][row], old[1][row]
        new[2][k], new[3][k] = old[2][row], old[3][row]


@kernel
def _sort(offsets: Array, items: Array, weights: Array, times: Array, kinds: Array) -> None:
    """Shell sort: in place over four arrays, and quick on short or nearly sorted histories."""
    for user in range(len(offsets) - 1):
        start, stop = offsets[user], offsets[user + 1]
        gap = (stop - start) // 4 + 1
        while gap > 0:
            for k in range(start + gap, stop):
                item, weight, time, kind, place = items[k], weights[k], times[k], kinds[k], k
                while place - gap >= start:
                    j = place - gap
                    if times[j] < time or (
                        times[j] == time
                        and (items[j] < item or (items[j] == item and kinds[j] <= kind))
                    ):
                        break
                    items[place], weights[place] = items[j], weights[j]
                    times[place], kinds[place] = times[j], kinds[j]
                    place = j
                items[place], weights[place], times[place], kinds[place] = item, weight, time, kind
            gap = 0 if gap == 1 else gap * 5 // 14 + 1
