"""`POST /events`."""

import time
from collections import Counter
from datetime import datetime
from typing import Annotated

import orjson
import xxhash
from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, Field

from app.access.callers import Caller
from app.access.routes import caller_of
from app.http.bodies import Accepted, StoredId, storable
from app.http.problems import Problem, documented
from app.resources import Resources, resources
from easerve.activity.kinds import EventKind, Meaning, is_return, meaning_of
from easerve.activity.users import user_key
from easerve.clock import seconds_of
from easerve.recommend.request import Id, PlacementName, Strict
from easerve.results.lines import MOST_AMOUNT, Posted, amount_of, order_key
from easerve.state.counts import IMPRESSIONS
from easerve.state.events import Event

MOST_FROM_A_BROWSER, FEW_EVENTS = 50, 10
router = APIRouter(tags=["users"])


class PostedEvent(Strict):
    user_id: StoredId
    item_id: StoredId
    event: Annotated[str, Field(max_length=100), AfterValidator(storable)] = "purchase"
    timestamp: datetime | None = Field(None, description="A token's events get the server's time.")
    event_id: Id | None = Field(None, description="An event that repeats one is left out.")
    placement: PlacementName | None = Field(None, description="Of an impression or a click.")
    order_id: StoredId | None = Field(None, description="Of a purchase or a return.")
    price: float | None = Field(None, ge=0, le=MOST_AMOUNT, description="Of one. Needs the key.")
    quantity: float | None = Field(
        None, gt=0, le=10**6, description="Default: 1, or all of a return."
    )


class PostedEvents(Strict):
    events: list[PostedEvent] = Field(
        min_length=1,
        max_length=1000,
        fail_fast=True,
        examples=[[{"user_id": "ann@example.com", "item_id": "tent", "event": "view"}]],
    )


class AcceptedEvents(Accepted):
    unknown_events: list[str] = Field(
        [], description="Names that are stored, but weigh nothing until --event-weight says what."
    )


@router.post(
    "/events",
    response_model=AcceptedEvents,
    responses=documented(403, 503),
    openapi_extra={"security": [{"APIKeyHeader": []}, {"HTTPBearer": []}]},
)
async def post_events(request: Request, body: PostedEvents) -> Response:
    """Safe to repeat. Needs the key, or that user's token."""
    service, caller = resources(request), caller_of(request)
    caller.check_identified()
    if not caller.has_key and len(body.events) > MOST_FROM_A_BROWSER:
        detail = f"With a token, send at most {MOST_FROM_A_BROWSER} events at once."
        raise Problem(422, "invalid_request", detail)
    if len(body.events) > FEW_EVENTS:
        await service.scheduler.pace(caller, len(body.events) / 10)
    unknown = await record(service, caller, body.events)
    answer = {"accepted": len(body.events)} | ({"unknown_events": unknown} if unknown else {})
    return Response(orjson.dumps(answer), media_type="application/json")


async def record(service: Resources, caller: Caller, entries: list[PostedEvent]) -> list[str]:
    """Returns the names that have no meaning."""
    post = _Post(service, caller, await service.users.secret(), entries)
    if post.events:
        await service.users.record(post.events, post.sales, caller)
    post.count_impressions()
    return [name for name, meaning in post.meanings.items() if meaning is None]


class _Post:
    """One request's events, sorted into what is stored, what is sold and what is only counted."""

    def __init__(
        self, service: Resources, caller: Caller, secret: bytes, entries: list[PostedEvent]
    ) -> None:
        self._service, self._caller, self._secret, self._now = service, caller, secret, time.time()
        self._model = model = service.serving.model
        weights = model.manifest.event_weights if model else {}
        self.meanings = {
            name: meaning_of(name, weights) for name in dict.fromkeys(e.event for e in entries)
        }
        self.events, self.sales = list[Event](), list[Posted]()
        self._impressions: list[tuple[PostedEvent, bytes]] = []
        keys = {user: user_key(str(user), secret) for user in {entry.user_id for entry in entries}}
        for key in () if caller.has_key else keys.values():
            if key != caller.user_key:
                caller.check_acts_for(model.version.people.find(key).keys if model else (key,))
        for entry in entries:
            meaning = self.meanings[entry.event]
            if meaning and meaning.kind == EventKind.IMPRESSION:
                self._impressions.append((entry, keys[entry.user_id]))
            else:
                self._add(entry, keys[entry.user_id], meaning)

    def count_impressions(self) -> None:
        tallies, counts = self._service.tallies, Counter[tuple[str, float]]()
        for entry, key in self._impressions:
            is_new = entry.event_id is None or tallies.is_new(hash((key, entry.event_id)))
            if is_new and (placement := self._placement(entry)):
                counts[placement, self._moment(entry)] += 1
        for (placement, moment), times in counts.items():
            tallies.count(IMPRESSIONS, placement, min(moment, self._now), times)

    def _moment(self, entry: PostedEvent) -> float:
        return (
            seconds_of(entry.timestamp) if entry.timestamp and self._caller.has_key else self._now
        )

    def _placement(self, entry: PostedEvent) -> str | None:
        """A browser cannot make one up."""
        is_known = self._caller.has_key or entry.placement in self._service.placements.placements
        return entry.placement if is_known else None

    def _add(self, entry: PostedEvent, key: bytes, meaning: Meaning | None) -> None:
        has_key, model, kind = self._caller.has_key, self._model, meaning and meaning.kind
        given_id, moment = str(entry.item_id), self._moment(entry)
        row = model.catalogue.index.get(given_id) if model else None
        item_id = model.catalogue.ids[row] if model and row is not None else given_id
        name = entry.event_id
        if name is None:
            when = moment if entry.order_id is None else f"{entry.order_id}\0{entry.quantity}"
            name = f"{given_id}\0{entry.event}\0{when}"
            if kind == EventKind.DISLIKE and entry.order_id is not None and entry.timestamp:
                name += f"\0{moment}"
        # A browser's events are told apart from the shop's, so that it cannot take one's id first.
        digest = xxhash.xxh3_64_intdigest(str(name).encode(), seed=int(not has_key)) >> 1
        order = None if entry.order_id is None else order_key(str(entry.order_id), self._secret)
        is_purchase, moment = kind == EventKind.PURCHASE, min(moment, self._now)
        placement = self._placement(entry) if kind == EventKind.VIEW else None
        self.events.append(
            Event(
                key,
                digest,
                item_id if placement else given_id,  # an order may name another of its variants
                entry.event,
                moment,
                self._now,
                bool(model and model.manifest.sample and row is not None),
                not has_key,
                self._caller.is_visitor,
                placement,
                order if is_purchase and not has_key else None,
            )
        )
        is_reported = order or entry.price is not None or self._service.placements.placements
        if has_key and is_purchase and is_reported:
            quantity = entry.quantity or 1
            if (entry.price or 0) * quantity > MOST_AMOUNT:
                raise Problem(
                    422, "invalid_request", f"A line can be worth at most {MOST_AMOUNT:,.0f}."
                )
            amount = None if entry.price is None else amount_of(entry.price, quantity)
            visit = (
                f"\0{key.hex()}\0{moment if entry.timestamp or entry.event_id is None else digest}"
            )
            own = order or order_key(visit, self._secret)
            self.sales.append(
                Posted(own, item_id, key, moment, False, given_id, quantity, amount, bool(order))
            )
        elif has_key and kind == EventKind.DISLIKE and (order or is_return(entry.event)):
            self.sales.append(
                Posted(order, item_id, key, moment, True, str(digest), entry.quantity, None)
            )
