"""For each request: an id, `no-store` by default, its latency, a count and a log line."""

import logging
import random
import re
from time import perf_counter, time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.metrics.counters import Counters
from app.overview.traffic import REQUESTS, asks_for_a_list, outcome_of

_USABLE_ID = re.compile(rb"[0-9a-fA-F-]{8,64}")
_NO_STORE, _HIT = (b"cache-control", b"no-store"), (b"x-cache", b"hit")
SLOW_SECONDS = 0.5
log = logging.getLogger(__name__)


class RequestLog:
    def __init__(self, app: ASGIApp, counters: Counters, logs_all: bool) -> None:
        self._app, self._counters, self._logs_all = app, counters, logs_all

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status, is_cached, body = perf_counter(), 500, False, b""
        asked = dict(scope["headers"])
        request_id = asked.get(b"x-request-id")
        if not request_id or not _USABLE_ID.fullmatch(request_id):
            request_id = b"%016x" % random.getrandbits(64)

        async def stamped(message: Message) -> None:
            nonlocal status, is_cached, body
            if message["type"] == "http.response.start":
                status, headers = message["status"], message["headers"]
                message["headers"] = [*headers, (b"x-request-id", request_id)]
                if b"cache-control" not in dict(headers):
                    message["headers"].append(_NO_STORE)
                is_cached = _HIT in headers
            else:
                body = message.get("body", b"")
            await send(message)

        try:
            await self._app(scope, receive, stamped)
        finally:
            # The route's pattern, never the URL, which can hold a history or a user id.
            route, seconds = getattr(scope.get("route"), "path", "other"), perf_counter() - start
            self._counters.latency(route, status).observe(seconds)
            # The console's trials, with their half-typed filters, are not the shop's traffic.
            is_trial = b"x-easerve-console" in asked or scope["method"] == "OPTIONS"
            if asks_for_a_list(scope["path"]) and not is_trial:
                outcome = outcome_of(status, is_cached, body, seconds)
                scope["state"]["resources"].tallies.count(REQUESTS, outcome, time())
            if self._logs_all or (status >= 400 and status != 429) or seconds > SLOW_SECONDS:
                facts = {"request_id": request_id.decode(), "route": route, "status": status}
                facts |= {"method": scope["method"], "ms": round(1000 * seconds, 1)}
                log.info("request", extra={"facts": facts})
