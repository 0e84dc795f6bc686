"""From scores to lists. The service, batch scoring and evaluation all rank here.

The order is: positive scores, then items that the model says nothing about (score 0, most
popular first), then negative scores. Ties go to the lower item number.
"""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from easerve.compiled import Array, kernel, read_only, spans
from easerve.model.histories import Histories
from easerve.model.scorers import Scorer, Scores

_SEEN, _SCORED = 1, 2


class Lists(NamedTuple):
    """One row for each history. A row that runs out of items is padded with item -1."""

    items: Array
    scores: Array


def joined(parts: Iterable[Lists]) -> Lists:
    return Lists(*map(np.concatenate, zip(*parts, strict=True)))


class Shelf(NamedTuple):
    """The items that a list may draw on."""

    allowed: Array  # bool, for each item
    popular: Array  # the allowed items, the most popular first
    factors: Array | None = None  # each item's boost
    column_factors: Array | None = None  # the same in a dense model's order, to spare a gather

    def narrowed(self, allowed: Array) -> "Shelf":
        return self._replace(
            allowed=read_only(allowed), popular=self.popular[allowed[self.popular]]
        )

    def among(self, items: Array, popularity: Array) -> "Shelf":
        """Only these ascending items, at a cost that follows their number."""
        items, allowed = items[self.allowed[items]], np.zeros(len(self.allowed), bool)
        allowed[items] = True
        popular = _by_popularity(items, popularity, self.factors)
        return self._replace(allowed=read_only(allowed), popular=popular)

    def boosted(self, scores: Scores) -> Scores:
        """In place, for one history. A negative score is divided, so a boost never lowers it."""
        if self.column_factors is not None:
            _boost(scores.values, self.column_factors)
        elif self.factors is not None:
            _boost(scores.values, self.factors[scores.items[: scores.offsets[1]]])
        return scores


def shelf_of(allowed: Array, popularity: Array, factors: Array | None = None) -> Shelf:
    items = np.flatnonzero(allowed).astype(np.int32)
    return Shelf(read_only(allowed), _by_popularity(items, popularity, factors), factors)


def _by_popularity(items: Array, popularity: Array, factors: Array | None) -> Array:
    if factors is None:
        return items[np.argsort(-popularity[items], kind="stable")]
    return items[np.lexsort((-factors[items], -popularity[items] * factors[items]))]


class Ranker:
    def __init__(
        self, scorer: Scorer, available: Array, popularity: Array, decay: float = 0
    ) -> None:
        """An item that is some steps back in a history weighs (1 + steps)^−decay."""
        self.scorer, self.shelf = scorer, shelf_of(available, popularity)
        self._popularity, self._decay = popularity, float(decay)
        self._scratch = threading.local()

    def __reduce__(self) -> tuple[type["Ranker"], tuple[Scorer, Array, Array, float]]:
        """How it travels to a cluster's workers."""
        return Ranker, (self.scorer, self.shelf.allowed, self._popularity, self._decay)

    def weighted(self, histories: Histories) -> Histories:
        if not self._decay:
            return histories
        weights = _decayed(histories.offsets, histories.weights, histories.times, self._decay)
        return Histories(histories.offsets, histories.items, weights, histories.times)

    def rank(self, histories: Histories, limit: int) -> Lists:
        """The best unseen items for each history."""
        if len(histories) <= self.scorer.batch:
            scores = self.scorer.score(self.weighted(histories))
            return self.top(scores, histories.offsets, histories.items, limit, self.shelf)
        batches = (histories.span(users) for users in spans(len(histories), self.scorer.batch))
        return joined(self.rank(batch, limit) for batch in batches)

    def top(self, scores: Scores, offsets: Array, masked: Array, limit: int, shelf: Shelf) -> Lists:
        """The best of the shelf for each history, apart from its own span of `masked`."""
        # Kept between calls, and left zeroed by each, so no request pays for the catalogue's size.
        if not hasattr(self._scratch, "marks"):
            self._scratch.marks = np.zeros(len(shelf.allowed), np.uint8)
        shape = len(offsets) - 1, min(limit, len(shelf.allowed))
        lists = Lists(np.empty(shape, np.int32), np.empty(shape, np.float32))
        _top(
            scores.offsets,
            scores.values,
            scores.items,
            scores.shared,
            offsets,
            masked,
            shelf.allowed,
            shelf.popular,
            self._scratch.marks,
            lists.items,
            lists.scores,
        )
        return lists


@kernel
def _boost(values: Array, factors: Array) -> None:
    for k in range(len(factors)):
        values[k] = values[k] * factors[k] if values[k] > 0 else values[k] / factors[k]


@kernel
def _decayed(offsets: Array, weights: Array, times: Array, decay: float) -> Array:
    """Equal times are one step. An entry without weight is none."""
    decayed = np.zeros(len(weights), np.float32)
    for user in range(len(offsets) - 1):
        step, factor, time = 0, 1.0, np.inf
        for k in range(offsets[user + 1] - 1, offsets[user] - 1, -1):
            if weights[k] != 0:
                if times[k] != time:
                    step, time = step + 1, times[k]
                    factor = step**-decay
                decayed[k] = weights[k] * factor
    return decayed


@kernel
def _top(
    offsets: Array,
    all_values: Array,
    all_items: Array,
    shared: bool,
    seen_offsets: Array,
    seen_items: Array,
    available: Array,
    popular: Array,
    marks: Array,
    top_items: Array,
    top_scores: Array,
) -> None:
    for user in range(len(top_items)):
        values = all_values[offsets[user] : offsets[user + 1]]
        items = all_items if shared else all_items[offsets[user] : offsets[user + 1]]
        seen = seen_items[seen_offsets[user] : seen_offsets[user + 1]]
        chosen, scores = top_items[user], top_scores[user]
        for item in seen:
            marks[item] = _SEEN
        count = _best_between(values, items, available, marks, 0.0, np.inf, chosen, scores)
        if count < len(chosen):
            for k in range(len(values)):
                if values[k] != 0:
                    marks[items[k]] |= _SCORED
            for item in popular:
                if count == len(chosen):
                    break
                if marks[item] == 0:
                    chosen[count], scores[count] = item, 0
                    count += 1
            count += _best_between(
                values, items, available, marks, -np.inf, 0.0, chosen[count:], scores[count:]
            )
            for k in range(count, len(chosen)):
                chosen[k], scores[k] = -1, 0
            for item in items:
                marks[item] = 0
        for item in seen:
            marks[item] = 0


@kernel
def _best_between(
    values: Array,
    items: Array,
    available: Array,
    marks: Array,
    low: float,
    high: float,
    chosen: Array,
    scores: Array,
) -> int:
    """Fill `chosen` and `scores` with the best values strictly between two bounds, best first."""
    count, room, bar = 0, len(chosen), np.float32(low)
    if room == 0:
        return 0
    for start in range(0, len(values), 64):
        run = values[start : start + 64]
        contenders = 0
        for k in range(len(run)):  # vectorises, and rules out nearly every run
            contenders += run[k] >= bar
        if contenders == 0:
            continue
        for k in range(len(run)):
            value = run[k]
            if not (value >= bar and low < value < high):
                continue
            item = items[start + k]
            if not available[item] or marks[item] & _SEEN:
                continue
            if count == room and value == bar and item > chosen[room - 1]:
                continue
            place = min(count, room - 1)
            while place > 0 and (
                value > scores[place - 1]
                or (value == scores[place - 1] and item < chosen[place - 1])
            ):
                chosen[place], scores[place] = chosen[place - 1], scores[place - 1]
                place -= 1
            chosen[place], scores[place] = item, value
            count = min(count + 1, room)
            if count == room:
                bar = scores[room - 1]
    return count
