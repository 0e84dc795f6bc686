"""`GET /overview`."""

import time
from datetime import datetime

from fastapi import Request
from pydantic import BaseModel, Field

from app.access.routes import keyed_router
from app.overview import attention
from app.overview.attention import Concern
from app.overview.traffic import TrafficDay, traffic_of
from app.resources import resources
from easerve.clock import DAY
from easerve.errors import ModelError, StoreError
from easerve.registry.quality import Quality, qualities
from easerve.registry.releases import Releases
from easerve.state.counts import IMPRESSIONS, read_counts
from easerve.state.jobs import Jobs
from easerve.state.placements import read_placements

DAYS = 30
router = keyed_router("reports")


class Overview(BaseModel):
    attention: list[Concern]
    quality: list[Quality]
    traffic: list[TrafficDay] = Field(description="The last 30 days, in UTC.")
    trained_at: datetime | None
    newest_order: datetime | None = Field(description="That the live model has learned from.")
    schedule: str | None


@router.get("/overview")
def overview(request: Request) -> Overview:
    """Is it working, is it any good, and what needs attention?"""
    service, today = resources(request), int(time.time() // DAY)
    model, settings, shared = service.serving.model, service.settings, service.cache.shared
    service.tallies.write()
    with service.database.snapshot() as connection:
        traffic = traffic_of(connection, today - DAYS + 1, today)
        shown = {name for _, name, _ in read_counts(connection, IMPRESSIONS, today - 7, today)}
        placements = read_placements(connection)
    concerns = list(attention.of_traffic(traffic[-2:]))
    try:
        versions = Releases(service.registry, service.database).overview()
        concerns += attention.of_training(Jobs(service.database).latest(), versions)
    except (ModelError, StoreError) as error:
        concerns.append(Concern(problem=str(error), remedy="The live model serves meanwhile."))
    if shared and not shared.is_healthy:
        remedy = "Lists are served without it. Check the server and EASERVE_REDIS_URL."
        concerns.append(Concern(problem="Redis is down or full.", remedy=remedy))
    quality = qualities(model.manifest) if model else []
    if model:
        concerns += attention.of_data(model.manifest, settings)
        concerns += attention.of_quality(quality)
        concerns += attention.of_placements(model, placements, shown, settings)
    else:
        concerns.insert(0, Concern(problem="There is no model.", remedy="Run `easerve train`."))
    return Overview.model_validate(
        {
            "attention": concerns,
            "quality": quality,
            "traffic": traffic,
            "trained_at": model and model.manifest.trained_at,
            "newest_order": model and model.manifest.newest_interaction,
            "schedule": settings.schedule,
        }
    )
