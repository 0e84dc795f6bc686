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
    from app.access.keys import api_key

    settings = load_settings(host=host, port=port, workers=workers, home=home)
    server.check(settings)
    # The key goes to a person at a terminal, and never into a log.
    place = "EASERVE_API_KEY" if settings.api_key else settings.home / "api_key"
    link = _console(settings, api_key(settings)) if sys.stdout.isatty() else _base(settings)
    _when_listening(settings, f"The console is at {link}\nIts key is in {place}")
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
    base, link = _base(settings), _console(settings, api_key(settings))
    body = json.dumps({"history": history, "limit": 5, "fields": ["title"]})
    _when_listening(
        settings,
        f"\nThe sample shop is ready. Open its console:\n\n  {link}"
        f"\n\nBrowse its storefront:\n\n  {base}/shop/\n\nOr try:\n\n"
        f"  curl {base}/recommend -H 'Content-Type: application/json' -d '{body}'\n",
    )
    server.run(settings, with_worker=True)


def _base(settings: Settings) -> str:
    host = "localhost" if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"


def _console(settings: Settings, key: str) -> str:
    return f"{_base(settings)}/#key={quote(key)}"


def _when_listening(settings: Settings, text: str) -> None:
    """Print the text once its links would work."""

    def wait() -> None:
        while True:
            try:
                socket.create_connection((settings.host, settings.port)).close()
                return print(text, flush=True)
            except OSError:
                time.sleep(0.1)

    threading.Thread(target=wait, daemon=True).start()
