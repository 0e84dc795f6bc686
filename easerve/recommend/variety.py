"""`variety`: each place goes to the item with the best score, less its likeness to those above.

    score · exp(−STRENGTH · variety · min(MOST_LIKENESS, Σ cosine with each item above))

Only the first `POOL` items change places, so that every page is cut from one order.
"""

import numpy as np

from easerve import scratch
from easerve.arrays import Array
from easerve.catalogue.tag_vectors import TAG_NUMBERS, TagVectors
from easerve.kernels import kernel
from easerve.recommend.ranking import Lists

POOL, STRENGTH, MOST_LIKENESS = 100, 5, 3


def spread(lists: Lists, count: int, variety: float, tags: TagVectors, stand_ins: Array) -> Lists:
    """In place, for lists that have at least `POOL` places."""
    values = scratch.zeros("tag_values", TAG_NUMBERS, np.float32)
    vectors = stand_ins, tags.offsets, tags.tags, tags.values
    for items, scores in zip(*lists, strict=True):
        _spread(items, scores, count, STRENGTH * variety, *vectors, values)
    return Lists(lists.items[:, :count], lists.scores[:, :count])


@kernel
def _spread(
    items: Array,
    scores: Array,
    count: int,
    strength: float,
    stand_ins: Array,
    offsets: Array,
    tags: Array,
    values: Array,
    by_tag: Array,
) -> None:
    size = 0
    while size < min(POOL, len(items)) and items[size] >= 0 and scores[size] >= 0:
        size += 1
    likeness, worths = np.zeros(size), np.empty(size)
    for k in range(size):  # popular items have no score, and stay below those that have one
        worths[k] = scores[k] if scores[k] > 0 else 1e-60 / (k + 5)
    for place in range(min(count, size)):
        best, most = place, 0.0
        for k in range(place, size):
            worth = worths[k] * np.exp(-strength * min(likeness[k], MOST_LIKENESS))
            if worth > most:
                best, most = k, worth
        item = items[best]
        for k in range(best, place, -1):
            items[k], worths[k], likeness[k] = items[k - 1], worths[k - 1], likeness[k - 1]
        items[place], scores[place] = item, most
        own = stand_ins[item]
        for entry in range(offsets[own], offsets[own + 1]):
            by_tag[tags[entry]] = values[entry]
        for k in range(place + 1, size):
            other, cosine = stand_ins[items[k]], 0.0
            for entry in range(offsets[other], offsets[other + 1]):
                cosine += by_tag[tags[entry]] * values[entry]
            likeness[k] += cosine
        for entry in range(offsets[own], offsets[own + 1]):
            by_tag[tags[entry]] = 0
    for k in range(size, len(items)):
        if scores[k] > 0:
            scores[k] *= np.exp(-strength * MOST_LIKENESS)
