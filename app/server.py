"""Run the application on uvicorn."""

import gc
import os
import socket
from contextlib import ExitStack
from copy import deepcopy

import uvicorn
from fastapi import FastAPI
from redis.connection import parse_url

from app.access.keys import api_key
from app.service import create_app
from easerve.errors import SettingsError
from easerve.processes import child
from easerve.settings import Settings
from easerve.state.database import Database


def application() -> FastAPI:
    app = create_app()
    gc.freeze()  # or each full collection walks every import, and stalls requests
    return app


def check(settings: Settings) -> None:
    """Fail now, with a message, on what would otherwise fail inside uvicorn with a traceback."""
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}. "
            "Change --host or --port."
        ) from None
    try:
        parse_url(settings.redis_url.get_secret_value() if settings.redis_url else "redis://")
    except ValueError:
        raise SettingsError("EASERVE_REDIS_URL must look like redis://host:6379/0.") from None
    with Database(settings):
        api_key(settings)


def run(settings: Settings, with_worker: bool) -> None:
    os.environ["EASERVE_HOME"] = str(settings.home)  # each uvicorn worker loads its own settings
    logging = deepcopy(uvicorn.config.LOGGING_CONFIG)
    logging["loggers"]["app"] = logging["loggers"]["uvicorn"]
    with ExitStack() as stack:
        if with_worker:
            stack.enter_context(child(settings.home, "worker"))
        uvicorn.run(
            "app.server:application",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            ws="none",
            log_config=logging,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than a proxy's, which would otherwise see stray 502s
            timeout_worker_healthcheck=60,  # a first start compiles kernels
            timeout_graceful_shutdown=10,
        )
