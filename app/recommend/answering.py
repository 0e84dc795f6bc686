"""Answer one request: authorise, resolve, look in the cache, and rank."""

import time
from functools import partial

import orjson

from app.access.callers import Caller
from app.access.scheduler import QUICK_MS, Scheduler, check_cost
from app.cache.responses import ResponseCache, cache_key
from app.http.problems import Problem
from app.metrics.counters import Counters
from app.placements.following import FollowedPlacements, Running
from app.reports.tallies import Tallies
from app.users.users import Users
from app.versions.serving import Serving
from easerve.catalogue.catalogue import Visible
from easerve.errors import TimeLimitError
from easerve.model import Model
from easerve.recommend.placements import Placement
from easerve.recommend.query import Query
from easerve.recommend.request import RecommendRequest
from easerve.scoring import logistic
from easerve.settings import Settings

FEW_EVENTS = 200


class Answering:
    def __init__(
        self,
        cache: ResponseCache,
        users: Users,
        placements: FollowedPlacements,
        serving: Serving,
        tallies: Tallies,
        counters: Counters,
        scheduler: Scheduler,
        settings: Settings,
    ) -> None:
        self._cache, self._users, self._counters = cache, users, counters
        self._placements, self._serving, self._tallies = placements, serving, tallies
        self._scheduler, self._public = scheduler, tuple(sorted(settings.public_fields))

    def visible_to(self, caller: Caller) -> Visible:
        return None if caller.has_key else self._public

    async def body(
        self, model: Model, request: RecommendRequest, caller: Caller
    ) -> tuple[bytes, bool]:
        """The answer as JSON, and whether it was cached."""
        activity, visible, arm = None, self.visible_to(caller), None
        placement = self._placements.find(request.placement) if request.placement else None
        if request.user_id is not None:
            caller.check_identified()
            (user_key,) = await self._users.keys([request.user_id])
            person = model.version.people.find(user_key)
            caller.check_acts_for(person.keys)
            if placement and (running := self._placements.running.get(request.placement or "")):
                arm, model, placement = self._arm(running, person.keys[0], caller, model, placement)
                person = model.version.people.find(user_key)
                if arm and running.experiment.arms[arm].holdout:
                    nothing = {
                        "model_version": model.manifest.version,
                        "unknown_items": [],
                        "items": [],
                    }
                    return orjson.dumps(nothing | {"arm": arm}), False
            if (events := await self._users.events_of(person, model, caller)) is not None:
                if len(events) > FEW_EVENTS:
                    await self._scheduler.pace(caller, len(events) / 500)
                activity = model.activity_of(person.user, events)
        cost = (len(request.exclude_items) + len(request.candidates or ())) / 2000
        if cost <= QUICK_MS:
            query = model.resolve(request, activity, visible, placement)
        else:
            resolve = partial(model.resolve, request, activity, visible, placement)
            query = await self._scheduler.run(caller, cost, resolve)
        key = cache_key(model.manifest.version, model.revision, visible, *query.key())
        content, hit = await self._cache.fetch(key, lambda: self._compute(model, query, caller))
        self._counters.count_answer(content, hit, bool(query.unknown))
        return (content[:-1] + b',"arm":%b}' % orjson.dumps(arm) if arm else content), hit

    def _arm(
        self, running: Running, user_key: bytes, caller: Caller, model: Model, placement: Placement
    ) -> tuple[str | None, Model, Placement]:
        """Nobody joins until every arm can be served, or the split would be skewed."""
        experiment, beside = running.experiment, self._serving.beside
        if any(arm.version and arm.version not in beside for arm in experiment.arms.values()):
            return None, model, placement
        arm = experiment.arm_of(user_key)
        self._tallies.assign(experiment.id, user_key, arm, caller.is_visitor)
        return arm, beside.get(experiment.arms[arm].version or "", model), running.placements[arm]

    async def _compute(self, model: Model, query: Query, caller: Caller) -> bytes:
        visible, seconds = self.visible_to(caller), self._scheduler.seconds
        solves = model.pipelines[query.intent].scorer.solves
        check_cost(caller, cost := model.cost(query, visible), len(model.catalogue))
        cost += model.rules.placement_cost(query)  # which is the shop's own choice
        if solves:
            logistic.deadline.set(time.monotonic() + seconds)  # the wait for a turn counts
        try:
            return await self._scheduler.run(
                caller,
                cost,
                lambda: orjson.dumps(model.answer(query, visible)),
                solves,
            )
        except TimeLimitError:
            raise Problem(
                503,
                "solve_timed_out",
                f"The history was not solved within {seconds:g} s. Try again, or serve "
                "lrec-sq, which solves nothing on request.",
                {"Retry-After": "1"},
            ) from None
