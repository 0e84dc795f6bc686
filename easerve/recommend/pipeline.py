"""The steps from histories to lists.

The service, `easerve.load`, batch scoring and evaluation all call `Pipeline.run`, so what is
measured is what is served.

    weigh      each history's latest entries, the older ones counting less
    score      the scorer gives the candidates
    rescore    a second stage, if the intent has one, orders them again
    boost      the request's factors
    choose     the best that are allowed and not masked, within the caps
    spread     for variety, if it is asked for
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER, EventKind
from easerve.arrays import Array, spans
from easerve.catalogue.tag_vectors import TagVectors
from easerve.catalogue.titles import NO_TITLES
from easerve.kernels import kernel
from easerve.recommend.caps import Caps, within_caps
from easerve.recommend.choices import Choices
from easerve.recommend.intents import INTENTS, Question
from easerve.recommend.ranking import Lists, Masked, joined
from easerve.recommend.request import MOST_HISTORY
from easerve.recommend.second_stage.stage import SecondStage, with_the_rest
from easerve.recommend.variety import POOL, spread
from easerve.scoring.scorer import Scorer, Scores

_NO_ITEMS = np.empty(0, np.int32)


class Items(NamedTuple):
    """What a pipeline knows of the catalogue."""

    available: Choices
    titles: Array = NO_TITLES
    tags: TagVectors | None = None
    stand_ins: Array | None = None  # for each item: itself or, if it is new, the most alike
    # With those that too few have bought for others to see. Their own buyers may get them again.
    for_their_buyers: Choices | None = None

    def choices_for(self, question: Question) -> Choices:
        return (question.own_items and self.for_their_buyers) or self.available


class Demands(NamedTuple):
    """What a request asks of its list or, for each of several histories, a placement does."""

    masked: Masked
    choices: Choices
    beside: Masked  # items whose titles are shown already
    caps: Caps | None = None
    variety: float = 0


@dataclass(frozen=True)
class Pipeline:
    """For one intent."""

    scorer: Scorer
    items: Items
    decay: float = 0  # an entry that is some steps back weighs (1 + steps)^−decay
    question: Question = INTENTS["discover"]
    second_stage: SecondStage | None = None

    def run(
        self, histories: Histories, count: int, demands: Demands | None = None, now: float = 0
    ) -> Lists:
        """`now` is when the lists are asked for, unless a history shows that it is later.

        With `demands`, there must be no more histories than the scorer's batch.
        """
        if len(histories) > self.scorer.batch:
            parts = spans(len(histories), self.scorer.batch)
            return joined(self.run(histories.span(users), count, now=now) for users in parts)
        demands = demands or self._usual(histories)
        tags, stand_ins = self.items.tags, self.items.stand_ins
        if not demands.variety or tags is None or stand_ins is None:
            return self._ranked(histories, count, demands, now)
        lists = self._ranked(histories, max(count, POOL), demands, now)
        return spread(lists, count, demands.variety, tags, stand_ins)

    def _usual(self, histories: Histories) -> Demands:
        masked = ruled_out_of(histories, self.question)
        beside = (
            masked if self.question.about_items else masked._replace(offsets=0 * masked.offsets)
        )
        return Demands(masked, self.items.choices_for(self.question), beside)

    def _ranked(self, histories: Histories, count: int, demands: Demands, now: float) -> Lists:
        masked, choices, beside, caps, _ = demands

        def choose(scores: Scores, among: Choices) -> Lists:
            among.boost(scores)
            return within_caps(scores, masked, among, count, caps, self.items.titles, beside)

        if not self.question.personal:
            return choose(Scores.none(len(histories)), choices)
        weighed = self.weigh(histories)
        scores = self.scorer.score(weighed)
        if not self.second_stage:
            return choose(scores, choices)
        rescored = self.second_stage.rescore(weighed, scores, self.items.available, now)
        head = rescored.head
        if choices.factors is not None:  # a boost works in place
            head = head._replace(values=head.values.copy())
        lists = choose(head, Choices(choices.allowed, _NO_ITEMS, *choices[2:]))
        if not self.question.new_items or _is_settled(
            lists.scores, rescored.ceilings, float(choices.largest_factor)
        ):
            return lists
        return choose(with_the_rest(rescored, scores, self.items.available.allowed), choices)

    def weigh(self, histories: Histories) -> Histories:
        if not self.decay and len(histories.items) <= MOST_HISTORY:
            return histories
        offsets, times = histories.offsets, histories.times
        weights = _weighed(offsets, histories.weights, times, float(self.decay), MOST_HISTORY)
        return Histories(offsets, histories.items, weights, times, histories.kinds, histories.log)


def ruled_out_of(histories: Histories, question: Question) -> Masked:
    """Every item of the histories or, where those may be listed, the disliked ones."""
    if not question.own_items:
        return Masked(histories.offsets, histories.items)
    return Masked(*_refused(histories.offsets, histories.items, histories.weights, histories.kinds))


@kernel
def _refused(offsets: Array, items: Array, weights: Array, kinds: Array) -> tuple[Array, Array]:
    ends, refused = np.zeros(len(offsets), np.int64), np.empty(len(items), np.int32)
    for user in range(len(offsets) - 1):
        count = ends[user]
        for k in range(offsets[user], offsets[user + 1]):
            if weights[k] <= 0 and kinds[k] % FROM_BROWSER > EventKind.VIEW:
                refused[count], count = items[k], count + 1
        ends[user + 1] = count
    return ends, refused[: ends[-1]]


@kernel
def _is_settled(scores: Array, ceilings: Array, largest_factor: float) -> bool:
    """Most pages fill from the candidates, with scores that no other item can reach."""
    unsettled = 0
    for user in range(len(scores)):
        unsettled += not scores[user, -1] > ceilings[user] * largest_factor
    return unsettled == 0


@kernel
def _weighed(offsets: Array, weights: Array, times: Array, decay: float, most: int) -> Array:
    """Entries of equal time are one step, and an entry of weight 0 makes no step."""
    weighed = np.zeros(len(weights), np.float32)
    for user in range(len(offsets) - 1):
        step, factor, time, stop = 0, 1.0, np.inf, offsets[user + 1]
        for k in range(stop - 1, max(offsets[user], stop - most) - 1, -1):
            if weights[k] != 0:
                if times[k] != time:
                    step, time = step + 1, times[k]
                    factor = step**-decay
                weighed[k] = weights[k] * factor
    return weighed
