"""Run the application on uvicorn."""

import gc
import os
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from redis.connection import parse_url
from starlette.types import ASGIApp

from app.access.keys import api_key
from easerve import logs
from easerve.errors import SettingsError
from easerve.processes import kept_running
from easerve.registry.registry import Registry
from easerve.settings import Settings
from easerve.state.database import Database


def application() -> ASGIApp:
    from app.service import create_app  # prometheus-client reads its variable when imported

    sys.setswitchinterval(0.0005)  # a thread with a costly request hands the loop its turn soon
    return create_app(on_ready=_spare_the_garbage_collector)


def _spare_the_garbage_collector() -> None:
    """Else each full collection walks every import and compiled kernel, which takes long."""
    gc.freeze()
    gc.set_threshold(20_000)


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
        Registry(settings)
        api_key(settings)


def trusted(proxies: list[str], routes: Path = Path("/proc/net/route")) -> list[str]:
    """`gateway` is the default route's: the host, as a container sees it."""
    gateways = []
    with suppress(OSError):
        rows = (line.split() for line in routes.read_text().splitlines())
        gateways = [socket.inet_ntoa(bytes.fromhex(r[2])[::-1]) for r in rows if r[1] == "00000000"]
    return [address for name in proxies for address in (gateways if name == "gateway" else [name])]


def run(settings: Settings, with_worker: bool) -> None:
    # uvicorn raises SIGTERM again once it has stopped, which would skip the clean-up here.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    os.environ["EASERVE_HOME"] = str(settings.home)  # each uvicorn worker loads its own settings
    with ExitStack() as stack:
        shared = stack.enter_context(TemporaryDirectory(prefix="easerve-metrics-"))
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        if with_worker:
            stack.enter_context(kept_running(settings.home, "worker"))
        uvicorn.run(
            "app.server:application",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http="app.http.protocol:GuardedProtocol",
            ws="none",
            log_config=logs.CONFIG,
            root_path=settings.root_path,
            forwarded_allow_ips=trusted(settings.trusted_proxies),
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than a proxy's, which would otherwise see stray 502s
            timeout_worker_healthcheck=60,  # a first start compiles kernels
            timeout_graceful_shutdown=10,
        )
