"""What routes work with. It is built once, in the lifespan."""

from dataclasses import dataclass

from fastapi import Request

from app.access.callers import Credentials
from app.cache.responses import ResponseCache
from app.metrics.counters import Counters
from app.recommend.answering import Answering
from app.users.users import Users
from app.versions.serving import Serving
from easerve.registry.registry import Registry
from easerve.state.database import Database


@dataclass(frozen=True)
class Resources:
    registry: Registry
    database: Database
    serving: Serving
    cache: ResponseCache
    users: Users
    answering: Answering
    credentials: Credentials
    counters: Counters


def resources(request: Request) -> Resources:
    return request.scope["state"]["resources"]
