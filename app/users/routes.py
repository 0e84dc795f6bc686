"""Visitors, and a person's data: merging, exporting and erasing it."""

import secrets
import time
from typing import Annotated, Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from app.access.routes import SCHEMES, Token, caller_of, keyed_router
from app.http.bodies import Accepted
from app.http.problems import Problem, documented
from app.resources import resources
from easerve.clock import DAY
from easerve.recommend.request import Id, Strict
from easerve.registry.personal import personal_data
from easerve.state.database import Database
from easerve.state.erasures import erase_in
from easerve.state.ledger import credit_again
from easerve.state.links import merge
from easerve.state.tables import erased_users

MERGE_MS = 20  # that one is charged for
router = APIRouter(tags=["users"], responses=documented(403, 503))
keyed = keyed_router("users")
Proof = Annotated[str, Field(max_length=1000)] | None


class Visitor(Token):
    user_id: str


class Merge(Strict):
    user_id: Id
    visitor_id: Id
    visitor_token: Proof = Field(
        None, description="Without the key, beside the user's bearer token."
    )


class OneUser(Strict):
    user_id: Annotated[Id, Field(examples=["ann@example.com"])]


class Forget(Strict):
    user_ids: list[Id] = Field(min_length=1, max_length=1000, examples=[["ann@example.com"]])


class Forgotten(Accepted):
    known: int = Field(description="How many of the ids had a history or events.")


class PersonalData(BaseModel):
    erased: bool
    merged_visitors: int
    events: list[dict[str, Any]]
    order_lines: list[dict[str, Any]]
    experiments: list[dict[str, Any]]
    histories: dict[str, list[dict[str, Any]]] = Field(description="By the version that holds it.")


@router.post("/visitors")
async def create_visitor(request: Request) -> Visitor:
    """An id and a token for a browser that nobody has signed in to. Nothing is stored yet."""
    service, user_id = resources(request), f"visitor-{secrets.token_hex(16)}"
    if not service.settings.visitors:
        raise Problem(403, "no_visitors", "Visitors are not recorded. Set EASERVE_VISITORS=true.")
    (key,), expires_at = (
        await service.users.keys([user_id]),
        int(time.time() + service.settings.visitor_days * DAY),
    )
    token = service.credentials.token_for(key, expires_at, is_visitor=True)
    return Visitor(user_id=user_id, token=token, expires_at=expires_at)


@router.post("/users/merge", dependencies=SCHEMES, responses=documented(409))
async def merge_users(request: Request, body: Merge) -> Accepted:
    """At sign-in: the visitor's events count as the user's. The visitor's token gains nothing."""
    service, caller = resources(request), caller_of(request)
    caller.check_identified()
    user, visitor = await service.users.keys([body.user_id, body.visitor_id])
    if not caller.has_key:
        model = service.serving.model
        caller.check_acts_for(model.version.people.find(user).keys if model else (user,))
        proof = service.credentials.caller((body.visitor_token or "").encode(errors="replace"))
        if caller.is_visitor or not (proof and proof.is_visitor and proof.user_key == visitor):
            detail = "Send the user's token as a bearer token, and the visitor's as visitor_token."
            raise Problem(403, "wrong_user", detail)
    await service.scheduler.run(
        caller, MERGE_MS, lambda: _merge(service.database, user, visitor, not caller.has_key)
    )
    return Accepted(accepted=1)


def _merge(database: Database, user: bytes, visitor: bytes, from_browser: bool) -> None:
    with database.transaction() as connection:
        erased = set(
            connection.scalars(
                erased_users.select().where(erased_users.c.user_key.in_([user, visitor]))
            )
        )
        if user in erased:
            erase_in(connection, [visitor])
        elif not erased:
            merge(connection, user, visitor, from_browser)
            credit_again(connection, [user])


@keyed.post("/users/export")
async def export_user(request: Request, body: OneUser) -> PersonalData:
    """All that is held on this person, under any of their names and as any merged visitor."""
    service = resources(request)
    (key,) = await service.users.keys([body.user_id])
    await run_in_threadpool(service.tallies.write)
    return PersonalData(
        **await run_in_threadpool(personal_data, service.registry, service.database, key)
    )


@keyed.post("/users/forget")
async def forget_users(request: Request, body: Forget) -> Forgotten:
    """Delete all that is held on these users, and keep them out of every later model."""
    service = resources(request)
    keys = await service.users.keys(body.user_ids)
    known = await run_in_threadpool(service.erasing.forget, keys)
    return Forgotten(accepted=len(keys), known=known)
