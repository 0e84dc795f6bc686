"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from app import health, retraining
from app.access import routes as access
from app.access.callers import Authentication, Credentials
from app.access.keys import api_key
from app.access.rate_limit import RateLimit
from app.access.scheduler import Scheduler
from app.cache.responses import ResponseCache
from app.cache.shared import SharedCache
from app.catalogue import fields, search
from app.catalogue import routes as catalogue
from app.console.routes import add_console
from app.demo.storefront import add_storefront
from app.http.fast_path import FastPath
from app.http.limits import Limits
from app.http.problems import answer_errors_as_problems, documented
from app.http.request_log import RequestLog
from app.metrics import routes as metrics
from app.metrics.counters import Counters
from app.overview import routes as overview
from app.placements import experiments
from app.placements import routes as placement_routes
from app.placements.following import FollowedPlacements
from app.polling import Poll
from app.recommend import routes as recommend
from app.recommend.answering import Answering
from app.reports import routes as reports
from app.reports.tallies import Tallies
from app.resources import Resources
from app.users import events
from app.users import routes as user_routes
from app.users.erasing import Erasing
from app.users.users import Users
from app.versions import routes as versions
from app.versions.serving import Serving
from app.widget import routes as widget
from easerve.registry.registry import Registry
from easerve.settings import Settings, load_settings
from easerve.state.database import Database

TRIM_SECONDS = 10
ROUTERS = (
    recommend.router,
    recommend.batch_router,
    user_routes.router,
    user_routes.keyed,
    events.router,
    experiments.router,
    reports.router,
    overview.router,
    widget.router,
    access.router,
    catalogue.router,
    search.router,
    fields.router,
    placement_routes.router,
    retraining.router,
    versions.router,
    health.router,
    metrics.router,
)


def create_app(
    settings: Settings | None = None, on_ready: Callable[[], None] = lambda: None
) -> ASGIApp:
    settings = settings or load_settings()
    credentials, counters = Credentials(api_key(settings)), Counters()
    rate_limit = RateLimit(settings.rate_limit)
    scheduler = Scheduler(rate_limit, settings.solves_at_once, settings.solve_seconds)
    app = FastAPI(
        title="easerve",
        version=version("easerve"),
        lifespan=lambda _: _running(settings, credentials, counters, scheduler, on_ready),
        responses=documented(400, 401, 404, 408, 413, 422, 429, 431, 503),
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        docs_url=None,
        redoc_url=None,
    )
    answer_errors_as_problems(app)
    for router in ROUTERS:
        app.include_router(router)
    add_console(app)
    if settings.demo:
        add_storefront(app)
    # Innermost first. They wrap FastAPI, so that the hot path passes none of its own layers.
    wrapped: ASGIApp = Limits(
        FastPath(app, recommend.router.routes[0], events.router.routes[0]), scheduler
    )
    wrapped = CORSMiddleware(
        Authentication(wrapped, credentials, rate_limit),
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization", "X-API-Key"],
        expose_headers=["X-Cache", "Retry-After"],
        max_age=7200,
    )
    return RequestLog(wrapped, counters, settings.log_requests)


@asynccontextmanager
async def _running(
    settings: Settings,
    credentials: Credentials,
    counters: Counters,
    scheduler: Scheduler,
    on_ready: Callable[[], None],
) -> AsyncIterator[dict[str, Resources]]:
    # Enough for every lane at once, so that callers with the key never wait for a thread.
    asyncio.get_running_loop().set_default_executor(
        ThreadPoolExecutor(2 * settings.solves_at_once + 12)
    )
    with Database(settings) as database:
        registry, users = Registry(settings), Users(database, settings.event_days)
        serving = Serving(settings, registry, database)
        placements = FollowedPlacements(database, settings.home / "catalogue")
        erasing, tallies = Erasing(registry, database), Tallies(database, settings.visitor_events)
        shared = None
        if settings.redis_url:
            shared = SharedCache(settings.redis_url.get_secret_value(), settings.cache_seconds)
        cache = ResponseCache(settings.cache_megabytes, shared)
        answering = Answering(
            cache, users, placements, serving, tallies, counters, scheduler, settings
        )
        service = Resources(
            registry,
            database,
            serving,
            placements,
            cache,
            users,
            answering,
            credentials,
            counters,
            scheduler,
            erasing,
            tallies,
            settings,
        )
        polls = [Poll(serving.read_catalogue, 0.25), Poll(serving.read_version, 0.5)]
        polls.append(Poll(service.follow_placements, 0.5))
        await asyncio.gather(*(poll.once() for poll in polls))
        writing = Poll(tallies.write, 1)
        trim = partial(users.store.trim_visitors, settings.visitor_days, settings.visitor_events)
        polls += [writing, Poll(erasing.catch_up, 1), Poll(trim, TRIM_SECONDS)]
        tasks = [asyncio.create_task(poll.forever()) for poll in polls]
        if shared:
            await shared.connect()
            tasks.append(asyncio.create_task(shared.run()))
        on_ready()
        try:
            yield {"resources": service}
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await writing.once()
