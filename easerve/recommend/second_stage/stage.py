"""Score the candidates again.

The result is a score for every item that depends on the history alone: S's other items follow its
candidates, in S's order. Filters, boosts, caps and pages then work as they do on S's scores.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from easerve import scratch
from easerve.activity.habits import Habit, Habits, habits_of
from easerve.activity.histories import Histories
from easerve.activity.kinds import EventKind
from easerve.arrays import Array
from easerve.clock import UNDATED
from easerve.kernels import kernel
from easerve.recommend.choices import Choices
from easerve.recommend.intents import Question
from easerve.recommend.second_stage.candidates import Candidates, candidates_of
from easerve.recommend.second_stage.features import Knowledge, features_of
from easerve.recommend.second_stage.plain_rule import plain_chances
from easerve.recommend.second_stage.trees import Trees
from easerve.scoring.scorer import Scores


class Taking(BaseModel, frozen=True):
    """How this shop's users take items."""

    target: int = EventKind.PURCHASE.value  # the weakest kind of event that takes one
    ordered: bool = True  # the data has times or positions
    repeat_share: float = 0.3  # of all takes


class Learned(NamedTuple):
    trees: Trees
    knows_own: bool  # they have seen users' own items, and not only new ones
    known: Knowledge


class Rescored(NamedTuple):
    head: Scores  # of the candidates
    scales: Array  # for each user: what S's scores of all other items are multiplied by
    ceilings: Array  # and the most that those can then reach


@dataclass(frozen=True)
class SecondStage:
    question: Question
    taking: Taking
    learned: Learned | None = None

    def habits(self, histories: Histories, item_count: int, now: float) -> Habits:
        if self.question.own_items:
            return habits_of(
                histories.log, item_count, self.taking.target, self.taking.ordered, now
            )
        # Here a repeat counts once, and a request does not say when or how an item was liked.
        steps, kinds = histories.times - UNDATED, np.full_like(histories.kinds, EventKind.STATED)
        stated = Histories(histories.offsets, histories.items, histories.weights, steps, kinds)
        return habits_of(stated, item_count, EventKind.PURCHASE.value, True, 0)

    def rescore(
        self, weighed: Histories, scores: Scores, available: Choices, now: float
    ) -> Rescored:
        habits, candidates, chances = self.first_guess(weighed, scores, available, now)
        logits, learned = chances[:0], self.learned
        if learned:
            logits = learned.trees.predict(features_of(weighed, habits, candidates, learned.known))
        question, knows_own = self.question, bool(learned and learned.knows_own)
        scales, ceilings = _conclude(
            candidates.offsets,
            candidates.values,
            candidates.best_values,
            habits.offsets,
            habits.table,
            chances,
            logits,
            question.own_items,
            question.new_items,
            knows_own,
            1 + question.about_items,
        )
        head = Scores(candidates.offsets, chances, candidates.items, False)
        return Rescored(head, scales, ceilings)

    def first_guess(
        self, weighed: Histories, scores: Scores, available: Choices, now: float
    ) -> tuple[Habits, Candidates, Array]:
        habits = self.habits(weighed, len(available.allowed), now)
        candidates = candidates_of(habits, scores, available)
        return habits, candidates, plain_chances(habits, candidates, self.taking.repeat_share)


def with_the_rest(rescored: Rescored, scores: Scores, available: Array) -> Scores:
    head, slots = rescored.head, scratch.slots(len(available))
    parts = _with_the_rest(
        head.offsets, head.values, head.items, rescored.scales, *scores, available, slots
    )
    return Scores(*parts, False)


@kernel
def _conclude(
    offsets: Array,
    scores: Array,
    best_scores: Array,
    own_offsets: Array,
    habits: Array,
    chances: Array,
    logits: Array,
    wants_own: bool,
    wants_new: bool,
    knows_own: bool,
    fewest_own: int,
) -> tuple[Array, Array]:
    """Corrects `chances` in place, and gives the scales and ceilings."""
    scales = np.ones(len(best_scores), np.float32)
    ceilings = np.full(len(best_scores), np.inf, np.float32)
    for user in range(len(best_scores)):
        start, stop, best = offsets[user], offsets[user + 1], best_scores[user]
        first_new = start + own_offsets[user + 1] - own_offsets[user]
        # One product tells the trees so little that they would put bestsellers beside every one.
        if len(logits) and first_new - start >= fewest_own:
            # They only shift chance between the candidates that they know.
            before = after = 0.0
            for k in range(start if knows_own else first_new, stop):
                before += chances[k]
                chances[k] *= np.exp(logits[k])
                after += chances[k]
            for k in range(start if knows_own else first_new, stop):
                chances[k] *= before / after
        lowest, last = np.inf, 0.0
        for k in range(first_new, min(stop, first_new + len(best))):
            if scores[k] > 0:
                lowest, last = min(lowest, chances[k]), scores[k]
        if last:
            scales[user] = 0.999 * lowest / last
        if stop > start:
            ceilings[user] = max(best[-1], 0) * scales[user]
        for k in range(start, first_new):
            if not wants_own:
                chances[k] = scores[k] * scales[user]
            elif not wants_new and habits[own_offsets[user] + k - start, Habit.TAKEN.value] == 0:
                chances[k] = 0
        if not wants_new:
            chances[first_new:stop] = 0
    return scales, ceilings


@kernel
def _with_the_rest(
    head_offsets: Array,
    head_values: Array,
    head_items: Array,
    scales: Array,
    offsets: Array,
    values: Array,
    items: Array,
    shared: bool,
    available: Array,
    slots: Array,
) -> tuple[Array, Array, Array]:
    room, count = offsets[-1] + len(head_items) + 1, 0
    all_offsets = np.zeros(len(offsets), np.int64)
    all_values, all_items = np.empty(room, np.float32), np.empty(room, np.int32)
    for user in range(len(scales)):
        for k in range(head_offsets[user], head_offsets[user + 1]):
            all_values[count], all_items[count] = head_values[k], head_items[k]
            slots[head_items[k]], count = 1, count + 1
        span = slice(offsets[user], offsets[user + 1])
        own_values, own_items = values[span], items if shared else items[span]
        for k in range(len(own_values)):
            all_values[count], all_items[count] = own_values[k] * scales[user], own_items[k]
            count += (slots[own_items[k]] == 0) & available[own_items[k]]
        for k in range(head_offsets[user], head_offsets[user + 1]):
            slots[head_items[k]] = 0
        all_offsets[user + 1] = count
    return all_offsets, all_values[:count], all_items[:count]
