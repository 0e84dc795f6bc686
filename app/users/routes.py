"""`POST /events` and `POST /users/forget`."""

import time
from datetime import datetime
from typing import Annotated

import xxhash
from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, Field

from app.access.routes import SCHEMES, caller_of, keyed_router
from app.http.bodies import Accepted, StoredId, storable
from app.http.problems import Problem, documented
from app.resources import resources
from easerve.activity.kinds import meaning_of
from easerve.clock import seconds_of
from easerve.recommend.request import Id, Strict
from easerve.state.events import Event

MOST_FROM_A_BROWSER, FEW_EVENTS = 50, 10
router = APIRouter(tags=["users"], dependencies=SCHEMES)
erasure_router = keyed_router("users")


class PostedEvent(Strict):
    user_id: StoredId
    item_id: StoredId
    event: Annotated[str, Field(max_length=100), AfterValidator(storable)] = "purchase"
    timestamp: datetime | None = Field(None, description="A token's events get the server's time.")
    event_id: Id | None = Field(None, description="An event that repeats one is left out.")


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


class Forgotten(Accepted):
    known: int = Field(description="How many of the ids had a history or events.")


class Forget(Strict):
    user_ids: list[Id] = Field(min_length=1, max_length=1000, examples=[["ann@example.com"]])


@router.post("/events", responses=documented(403, 503), response_model_exclude_defaults=True)
async def post_events(request: Request, body: PostedEvents) -> AcceptedEvents:
    """Stored before this answers, and safe to repeat. Needs the key, or that user's token."""
    service, caller, now = resources(request), caller_of(request), time.time()
    caller.check_identified()
    if not caller.has_key and len(body.events) > MOST_FROM_A_BROWSER:
        detail = f"With a token, send at most {MOST_FROM_A_BROWSER} events at once."
        raise Problem(422, "invalid_request", detail)
    if len(body.events) > FEW_EVENTS:
        await service.scheduler.pace(caller, len(body.events) / 10)
    model = service.serving.model
    sample_items = model.catalogue.index if model and model.manifest.sample else {}
    keys, events = await service.users.keys(posted.user_id for posted in body.events), []
    for key, posted in zip(keys, body.events, strict=True):
        if not caller.has_key:
            caller.check_acts_for(model.version.people.find(key).keys if model else (key,))
        item_id = str(posted.item_id)
        moment = seconds_of(posted.timestamp) if posted.timestamp and caller.has_key else now
        name = (
            f"{item_id}\0{posted.event}\0{moment}" if posted.event_id is None else posted.event_id
        )
        # A browser's events are told apart from the shop's, so that it cannot take one's id first.
        digest = xxhash.xxh3_64_intdigest(str(name).encode(), seed=int(not caller.has_key)) >> 1
        moment = min(moment, now)
        events.append(
            Event(
                key,
                digest,
                item_id,
                posted.event,
                moment,
                now,
                item_id in sample_items,
                not caller.has_key,
            )
        )
    await service.users.record(events, caller)
    weights = model.manifest.event_weights if model else {}
    names = dict.fromkeys(posted.event for posted in body.events)
    unknown = [name for name in names if meaning_of(name, weights) is None]
    return AcceptedEvents(accepted=len(events), unknown_events=unknown)


@erasure_router.post("/users/forget")
async def forget_users(request: Request, body: Forget) -> Forgotten:
    """Delete these users' events and stored histories, and keep them out of every later model."""
    service = resources(request)
    keys = await service.users.keys(body.user_ids)
    known = await run_in_threadpool(service.erasing.forget, keys)
    return Forgotten(accepted=len(keys), known=known)
