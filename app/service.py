"""The FastAPI application."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from app import health, retraining
from app.access import api_key
from app.cache.responses import ResponseCache
from app.cache.shared import SharedCache
from app.direct import Direct
from app.limits import BodyLimit
from app.live import LiveModel
from app.problems import answer_errors_as_problems
from app.recommend import routes as recommend
from app.recommend.answering import Answering
from app.resources import Resources
from easerve.registry import Registry
from easerve.settings import Settings, load_settings
from easerve.state.database import Database


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or load_settings()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Resources]]:
        live = LiveModel(Registry(settings.home))
        await asyncio.to_thread(live.refresh)
        tasks = [asyncio.create_task(live.follow())]
        shared = None
        if settings.redis_url:
            shared = SharedCache(settings.redis_url.get_secret_value(), settings.cache_seconds)
            await shared.connect()
            tasks.append(asyncio.create_task(shared.run()))
        cache = ResponseCache(settings.cache_megabytes, shared)
        answering = Answering(settings.solves_at_once, settings.solve_seconds)
        try:
            with Database(settings.home) as database:
                gc.freeze()  # or each full collection walks every import, and stalls requests
                yield {"resources": Resources(live, cache, answering, database, api_key(settings))}
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    app = FastAPI(
        title="easerve",
        version=version("easerve"),
        lifespan=lifespan,
        redoc_url=None,
    )
    answer_errors_as_problems(app)
    app.add_middleware(Direct, path="/recommend", endpoint=recommend.recommend)
    app.add_middleware(BodyLimit)
    for feature in (recommend, health, retraining):
        app.include_router(feature.router)
    return app
