"""A rough chance that each candidate is taken next, from frequency, recency and S.

It stands alone where there are no trees. Where there are, they learn a factor to correct it by.
"""

import numpy as np

from easerve.activity.habits import Habit, Habits, Manner
from easerve.arrays import Array
from easerve.kernels import kernel
from easerve.recommend.second_stage.candidates import Candidates

BEST_NEW = 0.05  # the chance of S's best item, where nothing is bought twice
LEAST_SHARE = 0.03  # of that, for a candidate that S says nothing about


def plain_chances(habits: Habits, candidates: Candidates, repeat_share: float) -> Array:
    own = habits.offsets, habits.table, habits.users
    return _chances(candidates.offsets, *candidates[2:], *own, repeat_share)


@kernel
def _chances(
    offsets: Array,
    scores: Array,
    best_scores: Array,
    own_offsets: Array,
    habits: Array,
    manners: Array,
    repeat_share: float,
) -> Array:
    chances, trust = np.empty(len(scores), np.float32), min(1, 4 * repeat_share)
    for user in range(len(manners)):
        best, orders = max(best_scores[user, 0], 1e-9), manners[user, Manner.ORDERS.value]
        for k in range(offsets[user], offsets[user + 1]):
            share = min(max(scores[k], 0) / best, 3)
            chances[k] = BEST_NEW * (1 - repeat_share) * (share + LEAST_SHARE)
        for row in range(own_offsets[user], own_offsets[user + 1]):
            k, habit = offsets[user] + row - own_offsets[user], habits[row]
            taken = habit[Habit.TAKEN.value]
            if taken == 0:
                chances[k] += 0.4 * habit[Habit.INTEREST.value]
                continue
            share = 0.2 * habit[Habit.IN_LAST_ORDERS.value]
            share += 0.4 * (habit[Habit.IN_RECENT_ORDERS.value] + habit[Habit.IN_ALL_ORDERS.value])
            chances[k] += 0.5 * share * orders / (orders + 1)
            # One take says little in a shop where few things are ever taken twice.
            chances[k] *= trust + (1 - trust) * (taken - 1) / taken
    return chances
