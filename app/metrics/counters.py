"""What each worker counts. With PROMETHEUS_MULTIPROC_DIR set, a scrape adds all workers up."""

import os
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Counters:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        shared: dict[str, Any] = {"namespace": "easerve", "registry": self._registry}
        latency = Histogram(
            "request_seconds", "Latency.", ["route", "status"], buckets=BUCKETS, **shared
        )
        self.latency = cache(latency.labels)
        answers = Counter("answers", "Lists of recommendations.", ["cache"], **shared)
        self._answers = answers.labels("miss"), answers.labels("hit")
        self._fallbacks = Counter("fallback_answers", "Lists with any popular item.", **shared)
        self._unknown = Counter("unknown_item_answers", "Requests with any unknown id.", **shared)

    def count_answer(self, content: bytes, hit: bool, has_unknown: bool) -> None:
        self._answers[hit].inc()
        if b'"source":"popular"' in content:
            self._fallbacks.inc()
        if has_unknown:
            self._unknown.inc()

    def exposition(self) -> bytes:
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        return generate_latest(MultiProcessCollector(None))
