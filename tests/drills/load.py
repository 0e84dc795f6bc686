"""Steady load that checks every answer. `make drill` sets DRILL=full for the long versions."""

import os
import threading
import time

import httpx
import numpy as np

from easerve.model import Model
from easerve.registry.registry import Registry

FULL = os.environ.get("DRILL") == "full"
MOST_SECONDS = 900


class Traffic:
    """About 200 requests a second. On leaving, each answer must be what its version would give."""

    def __init__(self, service, settings):
        self._url, self._registry = service.url, Registry(settings)
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._run)
        self.answers, self.failures, self.seconds, self._models = [], [], [], {}
        self._ids = self.remember(service.version()).catalogue.ids

    def remember(self, version):
        """Versions get pruned and damaged, so each is loaded while it is whole."""
        self._models[version] = Model.of(self._registry.load(version))
        return self._models[version]

    def flow(self, count=50):
        """Wait for some more requests."""
        goal = len(self.seconds) + count * (10 if FULL else 1)
        while len(self.seconds) < goal and self._thread.is_alive():
            time.sleep(0.02)

    def _run(self):
        random, deadline = np.random.default_rng(0), time.monotonic() + MOST_SECONDS
        with httpx.Client(base_url=self._url) as client:
            while not self._stop.wait(0.003) and time.monotonic() < deadline:
                body = {"history": random.choice(self._ids, 3).tolist(), "exclude_items": ["tea-2"]}
                start = time.perf_counter()
                try:
                    self.answers.append(
                        (body, client.post("/recommend", json=body).raise_for_status().json())
                    )
                except httpx.HTTPError as error:
                    self.failures.append(error)
                self.seconds.append(time.perf_counter() - start)

    def __enter__(self):
        self._thread.start()
        self.flow()
        return self

    def __exit__(self, error, *_):
        self.flow()
        self._stop.set()
        self._thread.join()
        if error is None:
            assert self.failures == []
            for body, answer in self.answers:
                assert answer == self._models[answer["model_version"]].recommend(**body)
            print(
                f"\n{len(self.answers):,} right answers, none failed, "
                f"slowest {1000 * max(self.seconds):.0f} ms"
            )
