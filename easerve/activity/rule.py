"""The one rule that makes a history of events, for the trainer and for the service.

A history has one entry for each item, at the place of the latest event that counts:

    purchase, cart, view   the strongest since the last dislike stands
    dislike                cancels what came before, and leaves the item seen
    uncart                 takes a cart back to a view, and changes nothing else
    impression             changes nothing
    stated by a request    replaces what came before

So a history can stand in for the events that it was made from, when later ones are added to it.
"""

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER, EventKind
from easerve.arrays import Array
from easerve.kernels import kernel


def histories_from(log: Histories) -> Histories:
    parts = _histories(log.offsets, log.items, log.weights, log.times, log.kinds)
    if len(parts[1]) == len(log.items):  # then each event stands as it is
        return Histories(log.offsets, log.items, parts[2], log.times, parts[4], log)
    return Histories(*parts, log)


@kernel
def _histories(
    offsets: Array, items: Array, weights: Array, times: Array, kinds: Array
) -> tuple[Array, Array, Array, Array, Array]:
    outcomes, outcome_kinds = weights.copy(), kinds.copy()
    stands, kept = _apply(offsets, items, outcomes, outcome_kinds), np.zeros(len(offsets), np.int64)
    for user in range(len(offsets) - 1):
        kept[user + 1] = kept[user]
        for k in range(offsets[user], offsets[user + 1]):
            kept[user + 1] += stands[k]
    size, count = kept[-1], 0
    if size == len(items):
        return kept, np.empty(size, np.int32), outcomes, np.empty(size), outcome_kinds
    own_items, own_weights = np.empty(size, np.int32), np.empty(size, np.float32)
    own_times, own_kinds = np.empty(size), np.empty(size, np.uint8)
    for k in range(len(items)):
        if stands[k]:
            own_items[count], own_weights[count] = items[k], outcomes[k]
            own_times[count], own_kinds[count], count = times[k], outcome_kinds[k], count + 1
    return kept, own_items, own_weights, own_times, own_kinds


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
            before, kind = standing[slot], kinds[k] % FROM_BROWSER
            if kind == EventKind.UNCART:
                if before >= 0 and kinds[before] % FROM_BROWSER == EventKind.CART:
                    weights[before] = weights[k]
                    kinds[before] += EventKind.VIEW - EventKind.CART
            elif kind != EventKind.IMPRESSION:
                if before >= 0:
                    stands[before] = False
                    if kind <= EventKind.VIEW and kinds[before] % FROM_BROWSER != EventKind.DISLIKE:
                        weights[k] = max(weights[k], weights[before])
                        from_browser = kinds[k] & kinds[before] & FROM_BROWSER
                        kinds[k] = min(kind, kinds[before] % FROM_BROWSER) + from_browser
                stands[k], standing[slot] = True, k
    return stands
