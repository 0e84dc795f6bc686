"""The one rule that makes a history of events, for the trainer and for the service.

A history has one entry for each item, at the place of the latest event that counts:

    purchase, cart, view   the strongest since the last dislike stands
    dislike                cancels what came before, and leaves the item seen
    uncart                 takes a cart back to a view, and changes nothing else
    impression             changes nothing
    stated by a request    replaces what came before

So a history can stand in for the events that it was made from, when later ones are added to it.
"""

from dataclasses import replace

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER, EventKind
from easerve.activity.log import sort_in_place
from easerve.arrays import Array
from easerve.kernels import kernel

Entries = list[tuple[int, float, float, int]]  # an item, a weight, a time and a kind


def histories_from(log: Histories) -> Histories:
    changed = replace(log, weights=log.weights.copy(), kinds=log.kinds.copy())
    return changed.where(_apply(log.offsets, log.items, changed.weights, changed.kinds))


def extended(history: Histories, events: Entries, stated: Entries) -> Histories:
    """One user's history with events merged in by time, and then what a request states."""
    old = history.items, history.weights, history.times, history.kinds % FROM_BROWSER
    new = zip(*events, *stated, strict=True)
    items, weights, times, kinds = (
        np.concatenate((column, np.array(more, column.dtype)))
        for column, more in zip(old, new, strict=True)
    )
    log = Histories(np.array((0, len(items))), items, weights, times, kinds)
    if events:
        sort_in_place(replace(log, offsets=np.array((0, len(items) - len(stated)))))
    return log.where(_apply(log.offsets, items, weights, kinds))


@kernel
def _apply(offsets: Array, items: Array, weights: Array, kinds: Array) -> Array:
    """Marks the entry that stands for each user and item, and leaves the outcome in it."""
    stands = np.zeros(len(items), np.bool_)
    for user in range(len(offsets) - 1):
        size = 2
        while size < 2 * (offsets[user + 1] - offsets[user]):
            size *= 2
        standing = np.full(size, -1)  # a hash table: the entry that stands for each item so far
        for k in range(offsets[user], offsets[user + 1]):
            slot = (items[k] * 2654435761 >> 8) & (size - 1)
            while standing[slot] >= 0 and items[standing[slot]] != items[k]:
                slot = (slot + 1) & (size - 1)
            before, kind = standing[slot], kinds[k]
            if kind == EventKind.UNCART:
                if before >= 0 and kinds[before] == EventKind.CART:
                    weights[before], kinds[before] = weights[k], EventKind.VIEW
            elif kind != EventKind.IMPRESSION:
                if before >= 0:
                    stands[before] = False
                    if kind <= EventKind.VIEW:
                        weights[k] = max(weights[k], weights[before])
                        kinds[k] = min(kind, kinds[before])
                stands[k], standing[slot] = True, k
    return stands
