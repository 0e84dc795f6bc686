"""From a request in the shop's ids to a query in item numbers."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from math import inf
from typing import NamedTuple

from easerve.model.request import MOST_HISTORY, Entry, RecommendRequest


class Like(NamedTuple):
    item: int
    weight: float
    step: float  # equal for neighbours that happened together


class Query(NamedTuple):
    """With the model's version and revision, it decides the answer. It holds no user id."""

    history: list[tuple[int, float, float]]  # as `Like`, oldest first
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


def resolve(
    request: RecommendRequest, index: dict[str, int], earlier: Sequence[Like], minute: int
) -> Query:
    """`earlier` is the user's own history. A repeated item counts once, at its latest place."""
    unknown: dict[str, None] = {}

    def numbers(item_ids: Iterable[str | int]) -> list[int]:
        known = {item_id: index.get(item_id) for item_id in map(str, item_ids)}
        unknown.update({item_id: None for item_id, item in known.items() if item is None})
        return sorted({item for item in known.values() if item is not None})

    likes: dict[int, tuple[int, float, float]] = {}
    for item, weight, step in earlier:  # as in training: the strongest since the last dislike
        before = likes.pop(item, None)
        likes[item] = item, max(weight, before[1]) if before and weight else weight, step
    for item_id, weight, step in _in_steps(request):
        number = index.get(item_id)
        if number is None:
            unknown[item_id] = None
        else:
            likes.pop(number, None)
            likes[number] = number, weight, step
    masked = numbers(request.exclude_items) if request.exclude_items else []
    if not request.include_seen:
        masked += likes
    boosts = tuple((boost.filter, boost.factor) for boost in request.boosts)
    filters = [request.filter or "", *(text for text, _ in boosts)]
    return Query(
        list(likes.values())[-MOST_HISTORY:],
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
        minute if "now" in "".join(filters).lower() else 0,
    )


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
