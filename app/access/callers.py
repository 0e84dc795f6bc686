"""Tell each request's caller from its key or token, and limit the rate of those without the key."""

import hashlib
import secrets
import time
from typing import NamedTuple

import jwt
from starlette.types import ASGIApp, Receive, Scope, Send

from app.http.problems import Problem

_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Caller(NamedTuple):
    has_key: bool = False
    user_key: bytes | None = None  # from a token

    def check_key(self) -> None:
        if not self.has_key:
            detail = "Send the API key as X-API-Key or as a bearer token."
            raise Problem(401, "key_required", detail, _CHALLENGE)

    def check_identified(self) -> None:
        if self == ANONYMOUS:
            detail = "A user_id needs the API key, or that user's token as a bearer token."
            raise Problem(401, "token_required", detail, _CHALLENGE)

    def check_acts_for(self, user_key: bytes) -> None:
        if not self.has_key and user_key != self.user_key:
            raise Problem(403, "wrong_user", "This token is for another user.")


ANONYMOUS, SHOP = Caller(), Caller(has_key=True)


class Credentials:
    def __init__(self, api_key: str) -> None:
        self._key = api_key.encode()
        self._signing_key = hashlib.sha256(b"tokens:" + self._key).digest()

    def token_for(self, user_key: bytes, expires_at: int) -> str:
        return jwt.encode({"sub": user_key.hex(), "exp": expires_at}, self._signing_key, "HS256")

    def caller(self, given: bytes) -> Caller | None:
        if secrets.compare_digest(given, self._key):
            return SHOP
        try:
            claims = jwt.decode(given, self._signing_key, ["HS256"], {"require": ["exp", "sub"]})
        except jwt.InvalidTokenError:
            return None
        return Caller(user_key=bytes.fromhex(claims["sub"]))


class Authentication:
    """Puts the caller into the request's state."""

    def __init__(self, app: ASGIApp, credentials: Credentials, per_minute: float) -> None:
        self._app, self._credentials, self._per_minute = app, credentials, per_minute
        self._minute = 0
        self._counts: dict[str, int] = {}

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
        is_probe = caller is ANONYMOUS and scope["path"].endswith(("/health", "/health/live"))
        if caller is not SHOP and not is_probe:
            self._count(scope["client"][0] if scope["client"] else "")
        if caller is None:
            detail = "The key is wrong, or the token has expired."
            raise Problem(401, "bad_credentials", detail, _CHALLENGE)
        return caller

    def _count(self, address: str) -> None:
        minute, second = divmod(int(time.time()), 60)
        if minute != self._minute:
            self._minute, self._counts = minute, {}
        count = self._counts[address] = self._counts.get(address, 0) + 1
        if count > self._per_minute:
            detail = f"Without the key, an address gets {self._per_minute:g} requests a minute."
            raise Problem(429, "rate_limited", detail, {"Retry-After": str(60 - second)})
