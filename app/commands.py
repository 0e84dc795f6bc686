"""The service's commands. Each imports what it runs, so that `--help` stays instant."""

import json
import os
import socket
import sys
import threading
import time
from pathlib import Path
from urllib.parse import quote

from easerve.processes import child
from easerve.settings import Settings, load_settings


def serve(
    *,
    host: str | None = None,
    port: int | None = None,
    workers: int | None = None,
    worker: bool = True,
    home: Path | None = None,
) -> None:
    """Serve the current model over HTTP.

    Parameters
    ----------
    host
        The address to listen on. Default: 127.0.0.1.
    port
        Default: 8000.
    workers
        Serving processes. They share one copy of the model. Default: 1.
    worker
        Run retraining jobs beside the service.
    home
        Where models and state live. Default: EASERVE_HOME, or ./.easerve.
    """
    from app import server

    settings = load_settings(host=host, port=port, workers=workers, home=home)
    server.check(settings)
    server.run(settings, worker)


def demo(*, host: str | None = None, port: int | None = None) -> None:
    """Make a sample shop, train on it and serve it, in the home's `demo` folder.

    Parameters
    ----------
    host
        The address to listen on. Default: 127.0.0.1.
    port
        Default: 8000.
    """
    from app import server
    from app.access.keys import api_key
    from app.demo.traffic import add_traffic
    from easerve.loading import load
    from easerve.registry.registry import Registry
    from easerve.state.database import Database

    # Whatever is configured for the real shop, the demo's processes share no data with it.
    apart = dict.fromkeys(("DATABASE_URL", "STORE_URL", "SCHEDULE"), "null")
    own = apart | {
        "PUBLIC_FIELDS": "title,brand,category,price",
        "VISITORS": "true",
        "DEMO": "true",
    }
    os.environ |= {f"EASERVE_{name}": value for name, value in own.items()}
    settings = load_settings(host=host, port=port, home=load_settings().home / "demo")
    server.check(settings)
    registry = Registry(settings)
    if registry.current() is None:
        with child(settings.home, "train-sample") as process:
            if process.wait():
                sys.exit(1)
    model = load(settings.home)
    if model.manifest.sample:
        with Database(settings) as database:
            add_traffic(model, database)
    history = [model.catalogue.ids[model.popularity.argmax()]]
    threading.Thread(
        target=_announce, args=(settings, history, api_key(settings)), daemon=True
    ).start()
    server.run(settings, with_worker=True)


def _announce(settings: Settings, history: list[str], key: str) -> None:
    """Print a request to try, once it would work."""
    while True:
        try:
            socket.create_connection((settings.host, settings.port)).close()
            break
        except OSError:
            time.sleep(0.1)
    base = f"http://{settings.host}:{settings.port}"
    body = json.dumps({"history": history, "limit": 5, "fields": ["title"]})
    print(
        f"\nThe sample shop is ready. Open its console:\n\n  {base}/#key={quote(key)}\n\n"
        f"Browse its storefront:\n\n  {base}/shop/\n\n"
        "Or try:\n\n"
        f"  curl {base}/recommend -H 'Content-Type: application/json' -d '{body}'\n",
        flush=True,
    )
