"""From a request in the shop's ids to a query in item numbers."""

from collections.abc import Iterable
from datetime import UTC, datetime
from math import inf
from typing import Any, NamedTuple

from easerve.model.request import MOST_HISTORY, Entry, RecommendRequest


class Likes(NamedTuple):
    """A history of distinct items, oldest first."""

    items: list[int]
    weights: list[float]
    steps: list[float]  # equal for neighbours that happened together

    def with_events(self, events: list[tuple[int, float, float]]) -> "Likes":
        """Merged by time as in training, where the strongest since the last dislike counts."""
        merged: dict[int, tuple[float, float]] = {}
        for item, weight, time in sorted([*zip(*self, strict=True), *events], key=lambda e: e[2]):
            before = merged.pop(item, None)
            merged[item] = max(weight, before[0]) if before and weight else weight, time
        return _likes_in(merged)


NO_LIKES = Likes([], [], [])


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


def resolve(request: RecommendRequest, index: dict[str, int], earlier: Likes, minute: int) -> Query:
    """`earlier` is the user's own history. A repeated item counts once, at its latest place."""
    unknown: dict[str, None] = {}

    def numbers(item_ids: Iterable[str | int]) -> list[int]:
        known = {item_id: index.get(item_id) for item_id in map(str, item_ids)}
        unknown.update({item_id: None for item_id, item in known.items() if item is None})
        return sorted({item for item in known.values() if item is not None})

    weights = steps = None
    items: list[Any] = list(map(index.get, map(str, request.history)))
    is_plain = request.ordered and None not in items and len(set(items)) == len(items)
    if earlier.items or not is_plain:
        likes = _extended(earlier, _in_steps(request), index, unknown) if items else earlier
        items, weights, steps = (
            likes.items,
            likes.weights[-MOST_HISTORY:],
            likes.steps[-MOST_HISTORY:],
        )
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


def _extended(
    earlier: Likes,
    posted: list[tuple[str, float, float]],
    index: dict[str, int],
    unknown: dict[str, None],
) -> Likes:
    likes = {item: (weight, step) for item, weight, step in zip(*earlier, strict=True)}
    for item_id, weight, step in posted:
        number = index.get(item_id)
        if number is None:
            unknown[item_id] = None
        else:
            likes.pop(number, None)
            likes[number] = weight, step
    return _likes_in(likes)


def _likes_in(by_item: dict[int, tuple[float, float]]) -> Likes:
    return Likes(list(by_item), [w for w, _ in by_item.values()], [s for _, s in by_item.values()])


def seconds_of(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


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
