"""`easerve serve` as a process of its own."""

import os

import httpx

from tests.servers import EASERVE, Server
from tests.shops import KEY


class Service(Server):
    def __init__(self, home, workers=1, **settings):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {
            "home": home,
            "workers": workers,
            "api_key": KEY,
            "rate_limit": "off",
        } | settings
        self._env = {f"EASERVE_{name.upper()}": str(value) for name, value in settings.items()}

    def prepare(self):
        self.log = self.folder / "log"

    def command(self):
        return *EASERVE, "serve", "--no-worker", "--port", self.port

    def start(self):
        with self.log.open("a") as log:
            self.options = {"env": os.environ | self._env, "stderr": log}
            super().start()

    def is_ready(self):
        return httpx.get(f"{self.url}/health").is_success

    def version(self):
        return httpx.get(f"{self.url}/health").json()["model"]["version"]

    def stop(self):
        self.process.terminate()  # so that it stops its workers
        self.process.wait()
