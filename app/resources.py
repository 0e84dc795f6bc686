"""What routes work with. It is built once, in the lifespan."""

from dataclasses import dataclass

from fastapi import Request

from app.cache.responses import ResponseCache
from app.live import LiveModel
from app.recommend.answering import Answering
from easerve.state.database import Database


@dataclass(frozen=True)
class Resources:
    live: LiveModel
    cache: ResponseCache
    answering: Answering
    database: Database
    api_key: str


def resources(request: Request) -> Resources:
    return request.scope["state"]["resources"]
