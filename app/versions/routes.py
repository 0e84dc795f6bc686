"""Model versions over HTTP."""

from collections.abc import Callable

from fastapi import Request
from pydantic import Field

from app.access.routes import keyed_router
from app.http.problems import Problem, documented
from app.resources import resources
from easerve.recommend.request import Strict
from easerve.registry.manifest import Manifest
from easerve.registry.releases import Releases, Versions

router = keyed_router("models")


class Rollback(Strict):
    to: str | None = Field(None, description="If it would go to any other version, it is refused.")


@router.get("/models", responses=documented(409))
def list_models(request: Request) -> Versions:
    return _after(request, lambda _: None)


@router.post("/models/rollback", responses=documented(409))
def roll_back(request: Request, body: Rollback | None = None) -> Versions:
    """Go back to `rollback_to`, and hold it against scheduled retraining."""
    return _after(request, lambda releases: releases.roll_back(body.to if body else None))


@router.post("/models/release", responses=documented(409))
def release_hold(request: Request) -> Versions:
    """Let scheduled retraining replace the current version again."""
    return _after(request, Releases.release)


@router.post("/models/{version}/promote", responses=documented(409))
def promote(request: Request, version: str) -> Versions:
    """Make a version current, even one that the gate rejected."""
    show_model(request, version)
    return _after(request, lambda releases: releases.promote(version))


@router.get("/models/{version}", responses=documented(409))
def show_model(request: Request, version: str) -> Manifest:
    registry = resources(request).registry
    if version not in registry.versions():
        raise Problem(404, "unknown_version", "There is no such version. GET /models lists them.")
    return registry.manifest(version)


def _after(request: Request, action: Callable[[Releases], object]) -> Versions:
    service = resources(request)
    releases = Releases(service.registry, service.database)
    action(releases)
    return releases.overview()
