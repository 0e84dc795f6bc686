"""What the trees are told of each candidate, in training and in serving alike.

Stored trees name a feature by its row, so a change of the rows needs a new model format.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from easerve import scratch
from easerve.activity.habits import HABITS, MANNERS, UNKNOWN, Habit, Habits
from easerve.activity.histories import Histories
from easerve.arrays import Array
from easerve.catalogue.tag_vectors import TAG_NUMBERS, TagVectors
from easerve.kernels import kernel
from easerve.recommend.second_stage.candidates import Candidates
from easerve.recommend.second_stage.facts import Fact
from easerve.scoring.scorer import Matrix

LEADERS = 8  # S's best new items
RECENT = 16  # a history's latest items, which are looked at one by one


class Match(IntEnum):
    """How a candidate goes with the history."""

    SCORE = 0
    RANK = 1  # among S's new items
    SHARE_OF_BEST = 2
    MEAN_TERM = 3  # the score over the history's weight
    RECENT_TERMS = 4  # the sum over the latest items, without decay
    LAST_STEP_TERMS = 5
    LARGEST_TERM = 6
    POSITIVE_TERMS = 7  # their share
    TAGS_OF_LAST = 8  # cosines
    TAGS_OF_ANY = 9  # each tag at its most in any of the latest items
    TAGS_OF_ALL = 10
    DUE_BY_OTHERS = 11  # the days since it was taken, over the item's usual ones
    EXPECTED_REPEAT = 12  # the user's and the item's chances of that, together
    LEADERS_TERMS = 13  # its score from the leaders, as if they were the history


_FACTS = len(Match)
_MANNERS = _FACTS + len(Fact)
_HABITS = _MANNERS + MANNERS
FEATURES = _HABITS + HABITS


class Knowledge(NamedTuple):
    """What training knew of the items."""

    matrix: Matrix
    facts: Array  # a row of `Fact`s for each
    tags: TagVectors
    stand_ins: Array  # for each item: itself or, if it is newer than all that, the most alike


def features_of(
    weighed: Histories, habits: Habits, candidates: Candidates, known: Knowledge
) -> Array:
    """A row for each feature and a column for each candidate."""
    matrix, facts, tags, stand_ins = known
    table = np.zeros((FEATURES, len(candidates.items)), np.float32)
    offsets, items = candidates.offsets, stand_ins.take(candidates.items)
    entries = weighed.offsets, weighed.items, weighed.weights, weighed.times
    sources, weights, last_step, totals = _recent(*entries, stand_ins)
    _add_leaders(offsets, habits.offsets, items, sources)
    terms = matrix.blocks(sources, offsets, items)
    _of_s(offsets, *candidates[2:], terms, weights, last_step, totals, table)
    _of_counts(offsets, items, facts, habits.offsets, habits.table, habits.users, table)
    if len(tags.tags):
        vectors = tags.offsets, tags.tags, tags.values
        slots = scratch.zeros("tag_slots", TAG_NUMBERS, np.int16)
        _of_tags(offsets, items, sources, weights, last_step, *vectors, slots, table)
    return table


@kernel
def _recent(
    offsets: Array, items: Array, weights: Array, times: Array, stand_ins: Array
) -> tuple[Array, Array, Array, Array]:
    """Each user's latest likes and their weights, how many are one step, and the weight of all."""
    sources = np.full((len(offsets) - 1, RECENT + LEADERS), -1, np.int32)
    factors = np.zeros((len(sources), RECENT), np.float32)
    last_step, totals = np.zeros(len(sources), np.int32), np.zeros(len(sources), np.float32)
    for user in range(len(sources)):
        count, last = 0, 0.0
        for k in range(offsets[user + 1] - 1, offsets[user] - 1, -1):
            if weights[k] > 0:
                totals[user] += weights[k]
                if count < RECENT:
                    last = last if count else times[k]
                    last_step[user] += times[k] == last
                    sources[user, count], factors[user, count] = stand_ins[items[k]], weights[k]
                    count += 1
    return sources, factors, last_step, totals


@kernel
def _add_leaders(offsets: Array, own_offsets: Array, items: Array, sources: Array) -> None:
    for user in range(len(sources)):
        first = offsets[user] + own_offsets[user + 1] - own_offsets[user]
        for k in range(min(LEADERS, offsets[user + 1] - first)):
            sources[user, RECENT + k] = items[first + k]


@kernel
def _of_s(
    offsets: Array,
    values: Array,
    best_values: Array,
    terms: Array,
    weights: Array,
    last_step: Array,
    totals: Array,
    table: Array,
) -> None:
    for user in range(len(weights)):
        own, best = slice(offsets[user], offsets[user + 1]), best_values[user]
        top, rank = max(best[0], 1e-9), 0
        for k in range(offsets[user], offsets[user + 1]):
            value = values[k]
            if not (rank + 1 < len(best) and best[rank] > value >= best[rank + 1]):
                rank, high = -1, len(best)  # most come in order, and need no search
                while high - rank > 1:
                    middle = (rank + high) // 2
                    rank, high = (middle, high) if best[middle] > value else (rank, middle)
            rank += 1
            table[Match.SCORE.value, k], table[Match.RANK.value, k] = value, rank
            table[Match.SHARE_OF_BEST.value, k] = value / top
            table[Match.MEAN_TERM.value, k] = value / max(totals[user], 1e-9)
        recent, last = table[Match.RECENT_TERMS.value, own], table[Match.LAST_STEP_TERMS.value, own]
        largest = table[Match.LARGEST_TERM.value, own]
        positive = table[Match.POSITIVE_TERMS.value, own]
        count = np.count_nonzero(weights[user])
        for i in range(count):
            row, is_last, share = (
                terms[i, own],
                np.float32(i < last_step[user]),
                np.float32(1 / count),
            )
            for j in range(len(row)):
                recent[j] += row[j]
                last[j] += is_last * row[j]
                largest[j] = max(largest[j], row[j])
                positive[j] += share if row[j] > 0 else np.float32(0)
        of_leaders, total = table[Match.LEADERS_TERMS.value, own], 1e-9
        for value in best[:LEADERS]:
            total += max(value, 0)
        for i, value in enumerate(best[:LEADERS]):
            row, share = terms[RECENT + i, own], np.float32(max(value, 0) / total)
            for j in range(len(row)):
                of_leaders[j] += share * row[j]


@kernel
def _of_counts(
    offsets: Array,
    items: Array,
    facts: Array,
    habit_offsets: Array,
    habits: Array,
    manners: Array,
    table: Array,
) -> None:
    for user in range(len(manners)):
        start, stop = offsets[user], offsets[user + 1]
        for k in range(start, stop):
            fact = facts[items[k]]
            for column in range(len(fact)):
                table[_FACTS + column, k] = fact[column]
        for column in range(MANNERS):
            table[_MANNERS + column, start:stop] = manners[user, column]
        own = habits[habit_offsets[user] : habit_offsets[user + 1]]
        table[_HABITS:, start + len(own) : stop] = UNKNOWN
        table[Match.DUE_BY_OTHERS.value, start:stop] = UNKNOWN
        for row in range(len(own)):
            k, habit, fact = start + row, own[row], facts[items[start + row]]
            for column in range(HABITS):
                table[_HABITS + column, k] = habit[column]
            days, usual = habit[Habit.DAYS_SINCE_TAKEN.value], fact[Fact.USUAL_DAYS.value]
            if days >= 0 and usual > 0:
                table[Match.DUE_BY_OTHERS.value, k] = days / usual
            chance = habit[Habit.IN_RECENT_ORDERS.value] * fact[Fact.REPEAT_CHANCE.value]
            table[Match.EXPECTED_REPEAT.value, k] = chance


@kernel
def _of_tags(
    offsets: Array,
    items: Array,
    sources: Array,
    weights: Array,
    last_step: Array,
    tag_offsets: Array,
    tags: Array,
    values: Array,
    slots: Array,
    table: Array,
) -> None:
    for user in range(len(sources)):
        own = sources[user, : np.count_nonzero(weights[user])]
        room = 1 + (tag_offsets[own + 1] - tag_offsets[own]).sum()
        profile, count = np.zeros((room, 3), np.float32), 0  # row 0 is for the tags that it lacks
        for i, source in enumerate(own):
            for k in range(tag_offsets[source], tag_offsets[source + 1]):
                if slots[tags[k]] == 0:
                    count += 1
                    slots[tags[k]] = count
                row = profile[slots[tags[k]]]
                row[0] += values[k] / last_step[user] * (i < last_step[user])
                row[1] = max(row[1], values[k])
                row[2] += values[k] * weights[user, i]
        length = max(np.sqrt((profile[:, 2] ** 2).sum()), 1e-9)
        for j in range(offsets[user], offsets[user + 1]):
            of_last = of_any = of_all = np.float32(0)
            for k in range(tag_offsets[items[j]], tag_offsets[items[j] + 1]):
                slot = np.uint32(slots[tags[k]])
                of_last += values[k] * profile[slot, 0]
                of_any += values[k] * profile[slot, 1]
                of_all += values[k] * profile[slot, 2]
            table[Match.TAGS_OF_LAST.value, j], table[Match.TAGS_OF_ANY.value, j] = of_last, of_any
            table[Match.TAGS_OF_ALL.value, j] = of_all / length
        for source in own:
            for k in range(tag_offsets[source], tag_offsets[source + 1]):
                slots[tags[k]] = 0
