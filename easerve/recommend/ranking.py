"""From scores to the best items.

The order is: positive scores, then items that the model says nothing about (score 0, most
popular first), then negative scores. Ties go to the lower item number.
"""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from easerve import scratch
from easerve.arrays import Array, offsets_of
from easerve.kernels import kernel
from easerve.recommend.choices import Choices
from easerve.scoring.scorer import Scores

_SEEN, _SCORED = 1, 2
_SAMPLED = 16


class Lists(NamedTuple):
    """One row for each history. A row that runs out of items is padded with item -1."""

    items: Array
    scores: Array


class Masked(NamedTuple):
    """History u never gets `items[offsets[u]:offsets[u + 1]]`."""

    offsets: Array
    items: Array

    @classmethod
    def one(cls, items: list[int]) -> "Masked":
        return cls(np.array((0, len(items))), np.array(items, np.int32)) if items else _NONE

    @classmethod
    def each(cls, rows: list[list[int]]) -> "Masked":
        items = np.fromiter(chain.from_iterable(rows), np.int32)
        return cls(offsets_of(np.array(list(map(len, rows)))), items)


_NONE = Masked(np.zeros(2, np.int64), np.empty(0, np.int32))


def joined(parts: Iterable[Lists]) -> Lists:
    return Lists(*map(np.concatenate, zip(*parts, strict=True)))


def best(scores: Scores, masked: Masked, choices: Choices, count: int) -> Lists:
    marks = scratch.zeros("marks", len(choices.allowed), np.uint8)
    shape = len(masked.offsets) - 1, min(count, len(choices.allowed))
    lists = Lists(np.empty(shape, np.int32), np.empty(shape, np.float32))
    _top(*scores, *masked, choices.allowed, choices.popular, marks, *lists)
    return lists


@kernel
def _top(
    offsets: Array,
    all_values: Array,
    all_items: Array,
    shared: bool,
    seen_offsets: Array,
    seen_items: Array,
    allowed: Array,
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
        floor = _likely_floor(values, len(chosen))
        count = _best_between(values, items, allowed, marks, floor, np.inf, chosen, scores)
        if count < len(chosen) and floor:
            count = _best_between(values, items, allowed, marks, 0.0, np.inf, chosen, scores)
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
                values, items, allowed, marks, -np.inf, 0.0, chosen[count:], scores[count:]
            )
            for k in range(count, len(chosen)):
                chosen[k], scores[k] = -1, 0
            for item in items:
                marks[item] = 0
        for item in seen:
            marks[item] = 0


@kernel
def _likely_floor(values: Array, room: int) -> float:
    """From a sample: a score that about twice `room` exceed. It spares a long list most moves."""
    if room < 50 or len(values) < 8 * room:
        return 0.0
    highest = np.zeros(_SAMPLED, np.float32)  # ascending
    for value in values[:: 2 * room // _SAMPLED]:
        if value > highest[0]:
            place = 1
            while place < _SAMPLED and highest[place] < value:
                highest[place - 1], place = highest[place], place + 1
            highest[place - 1] = value
    return np.float64(highest[0])


@kernel
def _best_between(
    values: Array,
    items: Array,
    allowed: Array,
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
        for k in range(len(run)):  # this loop vectorises, and most runs hold no contender
            contenders += run[k] >= bar
        if contenders == 0:
            continue
        for k in range(len(run)):
            value = run[k]
            if not (value >= bar and low < value < high):
                continue
            item = items[start + k]
            if not allowed[item] or marks[item] & _SEEN:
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
