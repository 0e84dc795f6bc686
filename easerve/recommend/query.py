"""From a request in the shop's ids to a query in item numbers."""

from collections.abc import Iterable
from math import inf
from typing import Any, NamedTuple

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.kinds import EventKind
from easerve.activity.rule import Entries, extended
from easerve.clock import seconds_of
from easerve.recommend.request import MOST_HISTORY, Entry, RecommendRequest

_ONES, _STEPS = np.ones(MOST_HISTORY, np.float32), np.arange(MOST_HISTORY, dtype=np.float64)
_STATED = np.full(MOST_HISTORY, EventKind.STATED, np.uint8)
NO_HISTORY = Histories(
    np.zeros(2, np.int64), np.empty(0, np.int32), _ONES[:0], _STEPS[:0], _STATED[:0]
)


class Activity(NamedTuple):
    """What is known of a user before their request."""

    trained: Histories = NO_HISTORY  # what training saw
    events: Entries = []  # noqa: RUF012


class Query(NamedTuple):
    """With the model's version and revision, it decides the answer. It holds no user id."""

    items: list[int]  # the history, oldest first
    weights: list[float] | None  # None if each is 1
    steps: list[float] | None  # None if each item is a step of its own
    masked: list[int]
    candidates: list[int] | None
    unknown: list[str]
    limit: int
    offset: int
    filter: str | None
    boosts: tuple[tuple[str, float], ...]
    max_per: dict[str, int]
    fields: list[str]
    explain: bool
    minute: int  # the filters' `now`, or 0 if none uses it

    def history(self) -> Histories:
        size = len(self.items)
        return Histories(
            np.array((0, size)),
            np.array(self.items, np.int32),
            _ONES[:size] if self.weights is None else np.array(self.weights, np.float32),
            _STEPS[:size] if self.steps is None else np.array(self.steps, np.float64),
            _STATED[:size],
        )


def resolve(
    request: RecommendRequest,
    index: dict[str, int],
    secret: frozenset[int],
    activity: Activity | None,
    minute: int,
) -> Query:
    """The `secret` items are treated as unknown."""
    unknown: dict[str, None] = {}

    def known(item_ids: Iterable[str]) -> dict[str, int]:
        found = {item_id: index.get(item_id, -1) for item_id in item_ids}
        unknown.update({i: None for i, item in found.items() if item < 0 or item in secret})
        return {item_id: item for item_id, item in found.items() if item_id not in unknown}

    def numbers(item_ids: list[str | int]) -> list[int]:
        found: set[Any] = set(map(index.get, map(str, item_ids)))
        if None in found or not secret.isdisjoint(found):
            found = set(known(map(str, item_ids)).values())
        return sorted(found)

    weights = steps = None
    items: list[Any] = list(map(index.get, map(str, request.history)))
    is_plain = request.ordered and None not in items and len(set(items)) == len(items)
    if activity or not is_plain or (secret and not secret.isdisjoint(items)):
        (history, events), posted = activity or Activity(), _in_steps(request)
        rows = known(item_id for item_id, *_ in posted)
        stated: Entries = [(rows[i], w, s, EventKind.STATED) for i, w, s in posted if i in rows]
        if secret:
            events = [event for event in events if event[0] not in secret]
        if events or stated:
            history = extended(history, events, stated)
        items = history.items.tolist()
        weights = history.weights[-MOST_HISTORY:].tolist()
        steps = history.times[-MOST_HISTORY:].tolist()
    masked = numbers(request.exclude_items) if request.exclude_items else []
    if not request.include_seen:
        masked += items
    boosts = tuple([(boost.filter, boost.factor) for boost in request.boosts])
    uses_time = (request.filter or boosts) and "now" in f"{request.filter}{boosts}".lower()
    return Query(
        items[-MOST_HISTORY:],
        weights,
        steps,
        masked,
        None if request.candidates is None else numbers(request.candidates),
        list(unknown),
        request.limit,
        request.offset,
        request.filter,
        boosts,
        request.max_per,
        request.fields,
        request.explain,
        minute if uses_time else 0,
    )


def _in_steps(request: RecommendRequest) -> list[tuple[str, float, float]]:
    """The posted history, oldest first. Its steps are negative, and so apart from stored times."""
    if request.ordered and Entry not in map(type, request.history):
        return [(str(entry), 1.0, -place) for place, entry in enumerate(request.history, 1)]
    keyed, latest = [], -inf
    for place, given in enumerate(request.history, 1):
        entry = given if isinstance(given, Entry) else Entry.model_construct(item_id=given)
        key = latest, place  # without a time, just after the entries before it
        if entry.timestamp:
            key = seconds_of(entry.timestamp), 0
            latest = max(latest, key[0])
        keyed.append((key if request.ordered else (0, 0), str(entry.item_id), entry.weight))
    keyed.sort()
    steps = {key: -place for place, (key, *_) in enumerate(keyed, 1)}
    return [(item_id, weight, steps[key]) for key, item_id, weight in keyed]
