"""Erasure in this process: on request, and catching up with what others have erased."""

import threading

from easerve.registry.erasure import forget, scrub
from easerve.registry.registry import Registry
from easerve.state.database import Database
from easerve.state.erasures import count_erased


class Erasing:
    def __init__(self, registry: Registry, database: Database) -> None:
        self._registry, self._database = registry, database
        self._lock, self._done = threading.Lock(), 0

    def forget(self, keys: list[bytes]) -> int:
        with self._lock:
            return forget(self._registry, self._database, keys)

    def catch_up(self) -> None:
        """A replica has copies of its own, and a crash or a long read can leave work undone."""
        if (count := count_erased(self._database)) != self._done:
            with self._lock:
                scrub(self._registry, self._database)
                if self._database.empty_log():
                    self._done = count
