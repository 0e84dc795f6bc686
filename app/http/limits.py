"""Limits on a request's body and parameters, applied before anything parses them in earnest."""

from typing import Any

import orjson
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.access.callers import Caller
from app.access.scheduler import Scheduler
from app.http.problems import Problem, as_problem, busy

MOST_BODY_BYTES = 2**20
SMALL_BODY, SMALL_QUERY = 2**12, 2**9  # bytes, under which nothing can cost much
MOST_HELD_BYTES = 2**25  # in all the large bodies from callers without the key
MOST_KEYLESS_VALUES, MOST_KEYLESS_KEYS = 35_000, 4000  # above what a valid request can have
MOST_KEYS_IN_ONE_OBJECT = 200
MOST_PARAMETERS, MOST_PARAMETER_NAMES = 2000, 30


class Limits:
    def __init__(self, app: ASGIApp, scheduler: Scheduler) -> None:
        self._app, self._scheduler, self._held = app, scheduler, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", ()))
        is_small = (
            int(headers.get(b"content-length", 0)) <= SMALL_BODY
            and b"transfer-encoding" not in headers
        )
        if is_small and len(scope.get("query_string", b"")) <= SMALL_QUERY:
            return await self._app(scope, receive, send)
        # Starlette's limit raises when the body is read. It is kept away from `send`, where it
        # would put plain text in place of the problem document.
        limited = RequestBodyLimitMiddleware(
            lambda scope, receive, _: self._large(scope, receive, send), MOST_BODY_BYTES
        )
        return await limited(scope, receive, send)

    async def _large(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller: Caller = scope["state"]["caller"]
        parts, held, query = [], 0, scope["query_string"]
        try:
            try:
                _check_query(query)
                async for part in Request(scope, receive).stream():
                    parts.append(part)
                    if not caller.has_key:
                        held, self._held = held + len(part), self._held + len(part)
                        if self._held > MOST_HELD_BYTES and held > SMALL_BODY:
                            raise busy()
                parts = [body := b"".join(parts)]
                values = body.count(b",") + body.count(b"[") + body.count(b"{")
                if not caller.has_key and values > MOST_KEYLESS_VALUES:
                    raise _invalid("The body has far more values than any request can have.")
                await self._scheduler.pace(
                    caller, len(body) / 2e5 + values / 3000 + len(query) / 3000
                )
                _check_keys(body, caller)
            except (Problem, HTTPException, ClientDisconnect) as error:
                return await as_problem(error).response()(scope, receive, send)

            async def replayed() -> Message:
                return {"type": "http.request", "body": parts.pop()} if parts else await receive()

            return await self._app(scope, replayed, send)
        finally:
            self._held -= held


def _check_query(query: bytes) -> None:
    pairs = query.split(b"&", MOST_PARAMETERS)
    names = {pair.partition(b"=")[0] for pair in pairs}
    if len(pairs) > MOST_PARAMETERS or len(names) > MOST_PARAMETER_NAMES:
        raise _invalid("The URL has too many parameters. Send a body with POST.")


def _check_keys(body: bytes, caller: Caller) -> None:
    """Validation would describe each unknown key, at a far higher cost than counting them."""
    if body.count(b":") <= MOST_KEYS_IN_ONE_OBJECT:
        return
    try:
        level: list[Any] = [orjson.loads(body)]
    except orjson.JSONDecodeError:
        return
    keys = 0
    while level:
        objects = [value for value in level if type(value) is dict]
        keys += sum(map(len, objects))
        if max(map(len, objects), default=0) > MOST_KEYS_IN_ONE_OBJECT or (
            keys > MOST_KEYLESS_KEYS and not caller.has_key
        ):
            raise _invalid("The body has far more keys than any request can have.")
        lists = [value for value in level if type(value) is list] + [o.values() for o in objects]
        level = [value for values in lists for value in values if type(value) in (dict, list)]


def _invalid(detail: str) -> Problem:
    return Problem(422, "invalid_request", detail)
