"""What the second stage orders: a user's own items, S's best others, and some popular ones."""

from typing import NamedTuple

import numpy as np

from easerve import scratch
from easerve.activity.habits import Habits
from easerve.arrays import Array
from easerve.kernels import kernel
from easerve.recommend.choices import Choices
from easerve.recommend.ranking import Masked, best
from easerve.scoring.scorer import Scores

FROM_S, POPULAR = 100, 30


class Candidates(NamedTuple):
    """User u's are `items[offsets[u]:offsets[u + 1]]`, starting with those of their habits."""

    offsets: Array
    items: Array
    values: Array  # S's scores
    best_values: Array  # for each user, a row of S's best scores for new items, falling


def candidates_of(habits: Habits, scores: Scores, available: Choices) -> Candidates:
    """They do not depend on a request's rules, so every page is cut from one order."""
    own = Masked(habits.offsets, habits.items)
    top = best(scores, own, available, FROM_S)
    slots = scratch.slots(len(available.allowed))
    parts = _gathered(own.offsets, own.items, top.items, available.popular, *scores, slots)
    return Candidates(*parts, top.scores)


@kernel
def _gathered(
    own_offsets: Array,
    own_items: Array,
    top_items: Array,
    popular: Array,
    score_offsets: Array,
    scores: Array,
    scored: Array,
    shared: bool,
    slots: Array,
) -> tuple[Array, Array, Array]:
    room = len(own_items) + top_items.size + POPULAR * len(top_items)
    offsets, count = np.zeros(len(own_offsets), np.int64), 0
    items, values = np.empty(room, np.int32), np.zeros(room + 1, np.float32)
    for user in range(len(top_items)):
        own = own_items[own_offsets[user] : own_offsets[user + 1]]
        for item in own:
            items[count], slots[item], count = item, -1, count + 1
        if len(own):  # a history without a like gets the popular items as they are
            left = POPULAR
            for item in top_items[user]:
                if item >= 0:
                    items[count], slots[item], count = item, 1, count + 1
            for item in popular:
                if left == 0:
                    break
                if slots[item] == 0:
                    items[count], count = item, count + 1
                left -= slots[item] >= 0
        for k in range(offsets[user], count):
            slots[items[k]] = k + 1
        span = slice(score_offsets[user], score_offsets[user + 1])
        own_scores, own_scored = scores[span], scored if shared else scored[span]
        for k in range(len(own_scores)):
            values[np.uint32(slots[np.uint32(own_scored[k])])] = own_scores[k]  # 0 takes the rest
        for k in range(offsets[user], count):
            slots[items[k]] = 0
        offsets[user + 1] = count
    return offsets, items[:count], values[1 : count + 1]
