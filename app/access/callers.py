"""Tell each request's caller from its key or token, and limit the rate of those without the key."""

import hashlib
import logging
import secrets
import time
from collections.abc import Container
from typing import NamedTuple

import jwt
from cachetools import FIFOCache
from starlette.types import ASGIApp, Receive, Scope, Send

from app.access.rate_limit import RateLimit, network_of
from app.http.problems import Problem

_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_PROBES = ("/health", "/health/live")
log = logging.getLogger(__name__)


class Caller(NamedTuple):
    has_key: bool = False
    user_key: bytes | None = None  # from a token
    address: str = ""  # of a caller without the key
    is_visitor: bool = False  # the token is one that anyone can get

    @property
    def is_anonymous(self) -> bool:
        return not self.has_key and self.user_key is None

    def check_key(self) -> None:
        if not self.has_key:
            detail = "Send the API key as X-API-Key or as a bearer token."
            raise Problem(401, "key_required", detail, _CHALLENGE)

    def check_identified(self) -> None:
        if self.is_anonymous:
            detail = "A user_id needs the API key, or that user's token as a bearer token."
            raise Problem(401, "token_required", detail, _CHALLENGE)

    def check_acts_for(self, person: Container[bytes]) -> None:
        """`person` holds each key that a user has."""
        if not self.has_key and self.user_key not in person:
            raise Problem(403, "wrong_user", "This token is for another user.")


ANONYMOUS, SHOP = Caller(), Caller(has_key=True)


class Credentials:
    def __init__(self, api_key: str) -> None:
        self._key = api_key.encode()
        self._signing_key = hashlib.sha256(b"tokens:" + self._key).digest()
        self._tokens: FIFOCache[bytes, tuple[Caller, int]] = FIFOCache(10_000)  # checked lately

    def token_for(self, user_key: bytes, expires_at: int, is_visitor: bool = False) -> str:
        claims = {"sub": user_key.hex(), "exp": expires_at} | (
            {"visitor": True} if is_visitor else {}
        )
        return jwt.encode(claims, self._signing_key, "HS256")

    def caller(self, given: bytes) -> Caller | None:
        if secrets.compare_digest(given, self._key):
            return SHOP
        if (known := self._tokens.get(given)) and time.time() < known[1]:
            return known[0]
        try:
            claims = jwt.decode(given, self._signing_key, ["HS256"], {"require": ["exp", "sub"]})
        except jwt.InvalidTokenError:
            return None
        caller = Caller(user_key=bytes.fromhex(claims["sub"]), is_visitor="visitor" in claims)
        self._tokens[given] = caller, claims["exp"]
        return caller


class Authentication:
    """Puts the caller into the request's state."""

    def __init__(self, app: ASGIApp, credentials: Credentials, rate_limit: RateLimit) -> None:
        self._app, self._credentials, self._rate_limit = app, credentials, rate_limit
        self._has_warned = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                scope["state"]["caller"] = self._admit(scope)
            except Problem as problem:
                return await problem.response()(scope, receive, send)
        return await self._app(scope, receive, send)

    def _admit(self, scope: Scope) -> Caller:
        headers = dict(scope["headers"])
        scheme, _, bearer = headers.get(b"authorization", b"").partition(b" ")
        given = headers.get(b"x-api-key") or (
            bearer.strip() if scheme.lower() == b"bearer" else b""
        )
        caller = self._credentials.caller(given) if given else ANONYMOUS
        if caller is SHOP:
            return caller
        peer = scope["client"][0] if scope["client"] else ""
        if not self._has_warned and b"x-forwarded-for" in headers:
            self._check_proxy(headers[b"x-forwarded-for"], peer)
        address = network_of(peer)
        is_probe = not given and scope["path"].removeprefix(scope["root_path"]) in _PROBES
        if not is_probe:
            self._rate_limit.charge(address, 1)
        if caller is None:
            detail = "The key is wrong, or the token has expired."
            raise Problem(401, "bad_credentials", detail, _CHALLENGE)
        return Caller(False, caller.user_key, address, caller.is_visitor)

    def _check_proxy(self, forwarded: bytes, peer: str) -> None:
        """For a trusted proxy, the server has put the forwarded address in the peer's place."""
        if peer.encode() not in forwarded:
            self._has_warned = True
            log.warning(
                "X-Forwarded-For from %s is not believed. If that is your proxy, add it to "
                "EASERVE_TRUSTED_PROXIES, or all visitors share one rate limit.",
                peer,
            )
