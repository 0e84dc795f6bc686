"""What is counted in memory and written once a second, so that no request waits for the database.

A process that is killed loses its last second. While the database is down, the counts wait.
"""

import threading
import time
from collections import Counter

from cachetools import FIFOCache
from sqlalchemy import func, select

from easerve.clock import DAY
from easerve.state.counts import add_counts
from easerve.state.database import Database
from easerve.state.experiments import record_assignments
from easerve.state.tables import assignments

MOST_WAITING = 100_000
RECOUNT_SECONDS = 60


class Tallies:
    def __init__(self, database: Database, most_visitors: int) -> None:
        self._database, self._most_visitors = database, most_visitors
        self._counts: Counter[tuple[int, str, str]] = Counter()
        self._met: dict[tuple[str, bytes], tuple[str, float]] = {}
        self._recent: FIFOCache[object, bool] = FIFOCache(MOST_WAITING)
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._assigned, self._recount_at = 0, 0.0

    def count(self, name: str, subject: str, moment: float, times: int = 1) -> None:
        with self._lock:
            self._counts[int(moment // DAY), name, subject] += times

    def is_new(self, key: object) -> bool:
        """Whether this process has not been told of it lately."""
        if key in self._recent:
            return False
        self._recent[key] = True
        return True

    def assign(self, experiment_id: str, user_key: bytes, arm: str, is_visitor: bool) -> None:
        has_room = not is_visitor or self._assigned + len(self._met) < self._most_visitors
        if has_room and len(self._met) < MOST_WAITING and self.is_new((experiment_id, user_key)):
            with self._lock:
                self._met[experiment_id, user_key] = arm, time.time()

    def write(self) -> None:
        with self._writing:
            with self._lock:
                counts, met, self._counts, self._met = self._counts, self._met, Counter(), {}
            try:
                if counts:
                    with self._database.counting() as connection:
                        add_counts(connection, counts)
                    counts.clear()
                if met:
                    self._write_assignments(met)
            except BaseException:
                with self._lock:
                    self._counts.update(counts)
                    self._met |= met
                raise

    def _write_assignments(self, met: dict[tuple[str, bytes], tuple[str, float]]) -> None:
        with self._database.transaction() as connection:  # so that no erasure comes in between
            record_assignments(connection, met)
        self._assigned += len(met)
        if time.monotonic() > self._recount_at:
            self._recount_at = time.monotonic() + RECOUNT_SECONDS
            with self._database.reading() as connection:
                self._assigned = (
                    connection.scalar(select(func.count()).select_from(assignments)) or 0
                )
