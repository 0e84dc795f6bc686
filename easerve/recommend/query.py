"""From a request in the shop's ids to a query in item numbers."""

from collections.abc import Iterable
from hashlib import blake2b
from math import inf
from typing import Any, NamedTuple

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER, KINDS, EventKind, EventWeights, meaning_of
from easerve.activity.log import Entries, extended
from easerve.activity.rule import histories_from
from easerve.catalogue.catalogue import Catalogue, Visible
from easerve.clock import DAY, EARLIEST_SECONDS, seconds_of
from easerve.errors import RequestError
from easerve.recommend.intents import INTENTS, Intent
from easerve.recommend.pipeline import ruled_out_of
from easerve.recommend.placements import EVERYTHING, Placement, Selection, selection_of
from easerve.recommend.request import MOST_HISTORY, Entry, RecommendRequest

_ONES, _STEPS = np.ones(MOST_HISTORY, np.float32), np.arange(MOST_HISTORY, dtype=np.float64)
_STATED = np.full(MOST_HISTORY, EventKind.STATED, np.uint8)
CARD_FIELDS = ("title", "image", "price", "url", "link")
_NO_SECRET = frozenset[int]()
NO_HISTORY = Histories(
    np.zeros(2, np.int64), np.empty(0, np.int32), _ONES[:0], _STEPS[:0], _STATED[:0]
)


class Activity(NamedTuple):
    """What is known of a user before their request."""

    trained: Histories = NO_HISTORY  # the events that training saw
    events: Entries = []  # noqa: RUF012


class Context(NamedTuple):
    """What a model needs to understand a request."""

    catalogue: Catalogue
    secret: frozenset[int]  # items that a caller without the key cannot tell from unknown ones
    event_weights: EventWeights
    data_end: float  # the time of its newest event
    trained_at: float

    def today(self, now: float, latest: float = 0) -> float:
        """The data's clock runs on from its end, in whole days, so that a day's pages agree.

        What happened between an old export and its training is unknown, so that time is left out,
        unless the history's `latest` event shows that it is up to date.
        """
        days = max(0, now - self.trained_at) // DAY
        is_live = 2 * latest > self.data_end + self.trained_at and latest > self.data_end
        return (self.trained_at if is_live else self.data_end) + days * DAY


class Query(NamedTuple):
    """With the model's version and revision, it decides the answer. It holds no user id."""

    intent: Intent
    items: list[int]  # the history, oldest first; or its events, where the intent counts repeats
    details: str  # a hash of their weights, times and kinds, unless each is a like and a step
    masked: list[int]
    beside: list[int]  # items whose titles the page shows already
    candidates: list[int] | None
    unknown: list[str]
    limit: int
    offset: int
    selection: Selection
    placed: Selection  # the placement's, which may use any field
    pins: list[tuple[int, int]]  # each position and item
    hides_scores: bool
    variety: float
    max_per: dict[str, int]
    fields: list[str]
    explain: bool
    minute: int  # the filters' `now`, or 0 if none uses it
    today: float  # or 0 if the intent has no use for it
    made: Histories | None  # what `details` stands for

    def key(self) -> tuple[Any, ...]:
        return self[:-1]

    def history(self) -> Histories:
        if self.made is not None:
            return self.made
        size, items = len(self.items), np.array(self.items, np.int32)
        return Histories(np.array((0, size)), items, _ONES[:size], _STEPS[:size], _STATED[:size])


def resolve(
    request: RecommendRequest,
    context: Context,
    activity: Activity | None,
    now: float,
    visible: Visible = None,
    placement: Placement | None = None,
) -> Query:
    """`visible` names the only fields that the caller may use. None allows all, and every item."""
    catalogue, secret = context.catalogue, _NO_SECRET if visible is None else context.secret
    for name in (*request.fields, *request.max_per):
        catalogue.column(name, visible)
    if request.card:
        open_fields = [name for name in catalogue.names(visible) if name in CARD_FIELDS]
        request = request.model_copy(update={"fields": [*request.fields, *open_fields]})
    if placement:
        if not placement.names <= catalogue.columns.keys():
            raise RequestError(
                "broken_placement",
                "The placement uses a field that the catalogue no longer has. Save it again.",
            )
        request = placement.applied(request, visible is None)
    index, question = catalogue.index, INTENTS[request.intent]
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

    details, made = "", None
    items: list[Any] = list(map(index.get, map(str, request.history)))
    is_plain = request.ordered and None not in items and len(set(items)) == len(items)
    seen, today = items, 0.0
    if activity or question.own_items or not is_plain or (secret and not secret.isdisjoint(items)):
        log, events = activity or Activity()
        stated: Entries = []
        if request.history:
            posted = _in_steps(request, context.event_weights, question.own_items)
            rows = known(item_id for item_id, *_ in posted)
            stated = [(rows[i], w, s, kind) for i, w, s, kind in posted if i in rows]
        if secret:
            events = [event for event in events if event[0] not in secret]
            if question.own_items and log.kinds.max(initial=0) >= FROM_BROWSER:
                is_secret = np.array([item in secret for item in log.items.tolist()])
                # A browser can guess an id.
                log = log.where(~is_secret | (log.kinds < FROM_BROWSER))
        if events or stated:
            log = extended(log, events, stated)
        history = histories_from(log)
        seen = ruled_out_of(history, question).items.tolist()
        if question.own_items:
            today = context.today(now, log.times.item(log.times.argmax()) if len(log.times) else 0)
        else:
            if question.about_items and stated and activity:  # what else they did is only seen
                history = histories_from(extended(NO_HISTORY, [], stated))
            size = min(len(history.items), MOST_HISTORY)
            log = history = history.entries(
                slice(len(history.items) - size, None), np.array((0, size))
            )
        parts = log.weights.tobytes() + log.times.tobytes() + log.kinds.tobytes()
        items, made = log.items.tolist(), history
        details = blake2b(parts, digest_size=16).hexdigest()
    masked = numbers(request.exclude_items) if request.exclude_items else []
    if not request.include_seen:
        masked += seen
    candidates = None if request.candidates is None else numbers(request.candidates)
    beside = items if question.about_items and not request.include_seen else []
    selection, placed = selection_of(request.filter, request.boosts), EVERYTHING
    pins, hides_scores = list[tuple[int, int]](), False
    if placement:
        placed = placement.selection
        hides_scores = visible is not None and not placement.boosted_by <= {"item_id", *visible}
        if placement.pins:
            pins = _usable_pins(placement.pinned(now), catalogue, masked, candidates)
            pinned = [item for _, item in pins]
            masked, beside = masked + pinned, beside + pinned
    is_selective = selection is not EVERYTHING or placed is not EVERYTHING
    uses_time = is_selective and "now" in f"{selection}{placed}".lower()
    return Query(
        request.intent,
        items,
        details,
        masked,
        beside,
        candidates,
        list(unknown),
        request.limit,
        request.offset,
        selection,
        placed,
        pins,
        hides_scores,
        request.variety,
        request.max_per,
        request.fields,
        request.explain,
        int(now // 60) if uses_time else 0,
        today,
        made,
    )


def _usable_pins(
    pins: list[tuple[int, str]],
    catalogue: Catalogue,
    masked: list[int],
    candidates: list[int] | None,
) -> list[tuple[int, int]]:
    usable: dict[int, int] = {}
    for position, item_id in sorted(pins, key=lambda pin: pin[0]):
        item = catalogue.index.get(item_id, -1)
        is_wanted = item not in masked and (candidates is None or item in candidates)
        if item >= 0 and catalogue.available[item] and is_wanted:
            usable.setdefault(item, position)
    return [(position, item) for item, position in usable.items()]


def _in_steps(
    request: RecommendRequest, event_weights: EventWeights, with_dates: bool
) -> list[tuple[str, float, float, int]]:
    """The posted history, oldest first. A step that is no date is negative, unlike stored ones."""
    stated = EventKind.STATED.value
    if request.ordered and Entry not in map(type, request.history):
        return [(str(entry), 1.0, -place, stated) for place, entry in enumerate(request.history, 1)]
    keyed, latest = [], -inf
    for place, given in enumerate(request.history, 1):
        entry = given if isinstance(given, Entry) else Entry.model_construct(item_id=given)
        key = latest, place  # without a time, just after the entries before it
        if entry.timestamp:
            key = seconds_of(entry.timestamp), 0
            latest = max(latest, key[0])
        kind, weight = stated, entry.weight
        if entry.event is not None and weight > 0:
            if not (meaning := meaning_of(entry.event, event_weights)):
                raise RequestError(
                    "unknown_event",
                    f"The event {entry.event!r} has no meaning. Use one of {', '.join(KINDS)}, "
                    "or train with an --event-weight for it.",
                )
            kind, weight = meaning.kind.value, weight * meaning.weight
        keyed.append((key if request.ordered else (0, 0), str(entry.item_id), kind, weight))
    keyed.sort()
    steps = {
        key: key[0] if with_dates and not key[1] and key[0] > EARLIEST_SECONDS else -place
        for place, (key, *_) in enumerate(keyed, 1)
    }
    return [(item_id, weight, steps[key], kind) for key, item_id, kind, weight in keyed]
