"""`/placements`."""

from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel, Field

from app.access.routes import keyed_router
from app.http.problems import Problem, documented
from app.resources import resources
from easerve.recommend.placements import Placement
from easerve.recommend.request import Answer, Id, PlacementName, RecommendRequest, Strict
from easerve.state.placements import write_placement

router = keyed_router("placements")
_AS_SAVED: dict[str, Any] = {"response_model_exclude_unset": True, "responses": documented(404)}


class NamedPlacement(Placement):
    name: str = ""


class Placements(BaseModel):
    placements: list[NamedPlacement]


class Preview(Strict):
    placement: Placement
    history: list[Id] = Field([], max_length=100)


@router.get("/placements", **_AS_SAVED)
def list_placements(request: Request) -> Placements:
    followed = resources(request).placements
    followed.read()
    named = (NamedPlacement(name=name, **one.stored()) for name, one in followed.placements.items())
    return Placements(placements=list(named))


@router.get("/placements/{name}", **_AS_SAVED)
def get_placement(request: Request, name: str) -> NamedPlacement:
    for placement in list_placements(request).placements:
        if placement.name == name:
            return placement
    raise _unknown()


@router.put("/placements/{name}", **_AS_SAVED)
def save_placement(request: Request, name: PlacementName, body: NamedPlacement) -> NamedPlacement:
    """Make it, or replace it whole. Every process uses it within a second."""
    service = resources(request)
    placement = Placement(**{key: value for key, value in body.stored().items() if key != "name"})
    service.serving.require().check(placement)
    with service.database.transaction() as connection:
        write_placement(connection, name, placement)
    service.placements.read()
    return NamedPlacement(name=name, **placement.stored())


@router.post("/previews")
def preview_placement(request: Request, body: Preview) -> Answer:
    """What a placement would show, without saving it."""
    model = resources(request).serving.require()
    model.check(body.placement)
    asked = RecommendRequest(history=list(body.history), card=True)
    return model.answer(model.resolve(asked, placement=body.placement))


@router.delete("/placements/{name}", status_code=204, responses=documented(404, 409))
def delete_placement(request: Request, name: str) -> Response:
    service = resources(request)
    with service.database.transaction() as connection:
        if not write_placement(connection, name, None):
            raise _unknown()
    service.placements.read()
    return Response(status_code=204)


def _unknown() -> Problem:
    return Problem(404, "unknown_placement", "There is no placement of that name.")
