"""Answer one request: authorise, resolve, look in the cache, and rank."""

import asyncio
import time

import orjson

from app.access.callers import Caller
from app.cache.responses import ResponseCache, cache_key
from app.http.problems import Problem
from app.metrics.counters import Counters
from app.users.users import Users
from easerve.catalogue.catalogue import Visible
from easerve.errors import TimeLimitError
from easerve.model import Model
from easerve.recommend.query import Query
from easerve.recommend.request import RecommendRequest
from easerve.scoring import logistic
from easerve.settings import Settings

QUICK_HISTORY, QUICK_LIST, QUICK_CANDIDATES = 200, 100, 2000


class Answering:
    def __init__(
        self, cache: ResponseCache, users: Users, counters: Counters, settings: Settings
    ) -> None:
        self._cache, self._users, self._counters = cache, users, counters
        self._turns = asyncio.Semaphore(settings.solves_at_once)
        self._seconds = settings.solve_seconds
        self._public = tuple(sorted(settings.public_fields))

    def visible_to(self, caller: Caller) -> Visible:
        return None if caller.has_key else self._public

    async def body(
        self, model: Model, request: RecommendRequest, caller: Caller
    ) -> tuple[bytes, bool]:
        """The answer as JSON, and whether it was cached."""
        activity = None
        if request.user_id is not None:
            caller.check_identified()
            (user_key,) = await self._users.keys([request.user_id])
            caller.check_acts_for(user_key)
            activity = await self._users.activity(model, user_key)
        query, visible = model.resolve(request, activity), self.visible_to(caller)
        key = cache_key(model.manifest.version, model.revision, visible, *query)
        content, hit = await self._cache.fetch(key, lambda: self._compute(model, query, visible))
        self._counters.count_answer(content, hit, bool(query.unknown))
        return content, hit

    async def _compute(self, model: Model, query: Query, visible: Visible) -> bytes:
        if _is_quick(model, query, visible):
            return orjson.dumps(model.answer(query, visible))
        logistic.deadline.set(time.monotonic() + self._seconds)  # the wait for a turn counts
        try:
            async with self._turns:
                return orjson.dumps(await asyncio.to_thread(model.answer, query, visible))
        except TimeLimitError:
            raise Problem(
                503,
                "solve_timed_out",
                f"The history was not solved within {self._seconds:g} s. Try again, or serve "
                "lrec-sq, which solves nothing on request.",
                {"Retry-After": "1"},
            ) from None


def _is_quick(model: Model, query: Query, visible: Visible) -> bool:
    """Whether it can run on the event loop without stalling other requests."""
    return (
        not model.scorer.solves
        and len(query.items) <= QUICK_HISTORY
        and query.offset + query.limit <= QUICK_LIST
        and len(query.candidates or ()) <= QUICK_CANDIDATES
        and not query.max_per
        and model.rules.are_ready(query, visible)
    )
