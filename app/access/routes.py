"""Tokens for browsers, and what routes ask of their callers."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.security import APIKeyHeader, HTTPBearer
from pydantic import BaseModel, Field

from app.access.callers import Caller
from app.http.problems import documented
from app.resources import resources
from easerve.recommend.request import Id, Strict

# These only describe the two headers in the OpenAPI document. `Authentication` reads them.
SCHEMES = [
    Depends(APIKeyHeader(name="X-API-Key", auto_error=False)),
    Depends(HTTPBearer(auto_error=False)),
]
OPTIONAL_CREDENTIALS: dict[str, Any] = {"security": [{}, {"APIKeyHeader": []}, {"HTTPBearer": []}]}


def caller_of(request: Request) -> Caller:
    return request.scope["state"]["caller"]


async def _check_key(request: Request) -> None:
    caller_of(request).check_key()


def keyed_router(tag: str) -> APIRouter:
    """For routes that need the API key."""
    dependencies = [*SCHEMES, Depends(_check_key)]
    return APIRouter(tags=[tag], dependencies=dependencies, responses=documented(503))


router = keyed_router("users")


class TokenRequest(Strict):
    user_id: Annotated[Id, Field(examples=["ann@example.com"])]
    seconds: int = Field(3600, ge=1, le=86400)


class Token(BaseModel):
    token: str
    expires_at: int = Field(description="In epoch seconds.")


@router.post("/tokens")
async def create_token(request: Request, body: TokenRequest) -> Token:
    """A bearer token that lets a browser ask and post events for this one user."""
    service, expires_at = resources(request), int(time.time()) + body.seconds
    (user_key,) = await service.users.keys([body.user_id])
    return Token(token=service.credentials.token_for(user_key, expires_at), expires_at=expires_at)
