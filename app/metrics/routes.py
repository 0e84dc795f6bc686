"""`GET /metrics`."""

import time
from contextlib import suppress
from typing import get_args

from fastapi import Request
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from app.access.routes import keyed_router
from app.resources import Resources, resources
from easerve.errors import StateError
from easerve.state.documents import takes_writes
from easerve.state.jobs import Jobs, Status

router = keyed_router("health")


class _Now:
    """What is read at each scrape, and so is the same in every worker."""

    def __init__(self, service: Resources) -> None:
        self._service = service

    def collect(self) -> list[GaugeMetricFamily]:
        service, values, is_up = self._service, {}, 0
        jobs = GaugeMetricFamily("easerve_jobs", "Retraining jobs, by status.", labels=["status"])
        with suppress(StateError):
            counts = Jobs(service.database).counts()
            for status in get_args(Status):
                jobs.add_metric([status], counts.get(status, 0))
            is_up = takes_writes(service.database, service.settings)
        values["state_up", "Whether the state database takes writes."] = float(is_up)
        if shared := service.cache.shared:
            values["redis_up", "Whether Redis is in use."] = shared.is_healthy
        if model := service.serving.model:
            now, manifest = time.time(), model.manifest
            values["model_age_seconds", "Since training."] = now - manifest.trained_at.timestamp()
            if newest := manifest.newest_interaction:
                values["data_age_seconds", "Since the model's newest interaction."] = now - newest
        return [jobs, *(GaugeMetricFamily(f"easerve_{n}", t, v) for (n, t), v in values.items())]


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> bytes:
    """In Prometheus's text format."""
    service = resources(request)
    return service.counters.exposition() + generate_latest(_Now(service))
