"""What routes work with. It is built once, in the lifespan."""

from dataclasses import dataclass

from fastapi import Request

from app.access.callers import Credentials
from app.access.scheduler import Scheduler
from app.cache.responses import ResponseCache
from app.metrics.counters import Counters
from app.placements.following import FollowedPlacements
from app.recommend.answering import Answering
from app.reports.tallies import Tallies
from app.users.erasing import Erasing
from app.users.users import Users
from app.versions.serving import Serving
from easerve.registry.registry import Registry
from easerve.settings import Settings
from easerve.state.database import Database


@dataclass(frozen=True)
class Resources:
    registry: Registry
    database: Database
    serving: Serving
    placements: FollowedPlacements
    cache: ResponseCache
    users: Users
    answering: Answering
    credentials: Credentials
    counters: Counters
    scheduler: Scheduler
    erasing: Erasing
    tallies: Tallies
    settings: Settings

    def follow_placements(self) -> None:
        self.placements.read()
        self.serving.keep_beside(self.placements.versions)


def resources(request: Request) -> Resources:
    return request.scope["state"]["resources"]
