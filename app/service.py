"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from app import health, retraining
from app.access import routes as access
from app.access.callers import Authentication, Credentials
from app.access.keys import api_key
from app.cache.responses import ResponseCache
from app.cache.shared import SharedCache
from app.catalogue import routes as catalogue
from app.catalogue import search
from app.console.routes import add_console
from app.http.body_limit import BodyLimit
from app.http.fast_path import FastPath
from app.http.problems import answer_errors_as_problems, documented
from app.http.request_log import RequestLog
from app.metrics import routes as metrics
from app.metrics.counters import Counters
from app.polling import Poll
from app.recommend import routes as recommend
from app.recommend.answering import Answering
from app.resources import Resources
from app.users import routes as user_routes
from app.users.users import Users
from app.versions import routes as versions
from app.versions.serving import Serving
from easerve.registry.registry import Registry
from easerve.settings import Settings, load_settings
from easerve.state.database import Database

ROUTERS = (
    recommend.router,
    recommend.batch_router,
    user_routes.router,
    user_routes.erasure_router,
    access.router,
    catalogue.router,
    search.router,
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
    app = FastAPI(
        title="easerve",
        version=version("easerve"),
        lifespan=lambda _: _running(settings, credentials, counters, on_ready),
        responses=documented(400, 401, 404, 413, 422, 429),
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        docs_url=None,
        redoc_url=None,
    )
    answer_errors_as_problems(app)
    for router in ROUTERS:
        app.include_router(router)
    add_console(app)
    # Innermost first. They wrap FastAPI, so that the hot path passes none of its own layers.
    wrapped: ASGIApp = BodyLimit(FastPath(app, recommend.router.routes[0]))
    wrapped = CORSMiddleware(
        Authentication(wrapped, credentials, settings.rate_limit),
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization", "X-API-Key"],
        expose_headers=["X-Cache", "Retry-After"],
        max_age=7200,
    )
    return RequestLog(wrapped, counters, settings.log_requests)


@asynccontextmanager
async def _running(
    settings: Settings, credentials: Credentials, counters: Counters, on_ready: Callable[[], None]
) -> AsyncIterator[dict[str, Resources]]:
    with Database(settings) as database:
        registry, users = Registry(settings), Users(database, settings.event_days)
        serving = Serving(settings, registry, database)
        polls = Poll(serving.read_catalogue, 0.25), Poll(serving.read_version, 0.5)
        await asyncio.gather(*(poll.once() for poll in polls))
        tasks = [asyncio.create_task(poll.forever()) for poll in polls]
        shared = None
        if settings.redis_url:
            shared = SharedCache(settings.redis_url.get_secret_value(), settings.cache_seconds)
            await shared.connect()
            tasks.append(asyncio.create_task(shared.run()))
        cache = ResponseCache(settings.cache_megabytes, shared)
        answering = Answering(cache, users, counters, settings)
        on_ready()
        try:
            yield {
                "resources": Resources(
                    registry, database, serving, cache, users, answering, credentials, counters
                )
            }
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
