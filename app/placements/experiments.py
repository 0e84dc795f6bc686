"""`/experiments`."""

import secrets
import time

from fastapi import Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.access.routes import keyed_router
from app.http.problems import Problem, documented
from app.resources import Resources, resources
from easerve.errors import ConflictError, RequestError
from easerve.recommend.experiments import Design, Experiment
from easerve.recommend.placements import find_placement
from easerve.recommend.request import PlacementName, Strict
from easerve.registry.releases import Releases
from easerve.state.experiments import (
    Result,
    read_experiments,
    result_of,
    running_on,
    write_experiment,
)
from easerve.state.placements import read_placements, write_placement

MOST_EXPERIMENTS = 200
router = keyed_router("experiments")


class Results(BaseModel):
    experiments: list[Result]


class Stop(Strict):
    adopt: str | None = Field(None, description="An arm to make the placement.")


@router.get("/experiments")
def list_experiments(request: Request) -> Results:
    service = resources(request)
    service.tallies.write()
    with service.database.snapshot() as connection:
        found = read_experiments(connection).items()
        return Results(experiments=[result_of(connection, *pair) for pair in found])


@router.get("/experiments/{name}", responses=documented(404))
def get_experiment(request: Request, name: str) -> Result:
    """Each arm's figures, and a sentence to act on. It is safe to look every day."""
    service = resources(request)
    service.tallies.write()
    with service.database.snapshot() as connection:
        return result_of(connection, name, _stored(connection, name))


@router.put("/experiments/{name}", responses=documented(409))
def start_experiment(request: Request, name: PlacementName, body: Design) -> Result:
    """From now on, a request for the placement with a `user_id` gets that user's arm."""
    service, design = resources(request), body.model_dump(mode="json", exclude_unset=True)
    service.placements.read()
    _check(service, body)
    with service.database.transaction() as connection:
        stored = read_experiments(connection)
        if name not in stored:
            if other := running_on(connection, body.placement):
                raise ConflictError("in_an_experiment", f"Stop the experiment {other!r} first.")
            if len(stored) >= MOST_EXPERIMENTS:
                raise RequestError("too_many_experiments", f"There are {len(stored)}. Delete some.")
            new = Experiment(id=secrets.token_hex(8), started_at=time.time(), **design)
            write_experiment(connection, name, new)
        elif (
            stored[name].stopped_at
            or stored[name].model_dump(include=set(design)) != body.model_dump()
        ):
            raise ConflictError(
                "experiment_exists", "It cannot be changed. Delete it, or use a new name."
            )
    service.follow_placements()
    return get_experiment(request, name)


@router.post("/experiments/{name}/stop", responses=documented(404, 409))
def stop_experiment(request: Request, name: str, body: Stop | None = None) -> Result:
    """An adopted arm's options become the placement's, and its version becomes current."""
    service, adopt = resources(request), body and body.adopt
    with service.database.reading() as connection:
        arm = _stored(connection, name).arms.get(adopt or "")
    if adopt and (arm is None or arm.holdout):
        raise RequestError("invalid_request", "adopt must name an arm that shows something.")
    if arm and arm.version:
        Releases(service.registry, service.database).promote(arm.version)
    with service.database.transaction() as connection:
        experiment = _stored(connection, name)
        if arm and (placement := find_placement(read_placements(connection), experiment.placement)):
            write_placement(connection, experiment.placement, arm.over(placement))
        ended = experiment.model_copy(update={"stopped_at": experiment.stopped_at or time.time()})
        write_experiment(connection, name, ended)
    service.follow_placements()
    return get_experiment(request, name)


@router.delete("/experiments/{name}", status_code=204, responses=documented(404))
def delete_experiment(request: Request, name: str) -> Response:
    service = resources(request)
    service.tallies.write()
    with service.database.transaction() as connection:
        _stored(connection, name)
        write_experiment(connection, name, None)
    service.follow_placements()
    return Response(status_code=204)


def _check(service: Resources, design: Design) -> None:
    placement = service.placements.find(design.placement)
    assert placement
    for arm in design.arms.values():
        service.serving.require().check(arm.over(placement))
        if arm.version:
            if arm.version not in service.registry.versions():
                raise RequestError("unknown_version", f"There is no version {arm.version!r}.")
            service.registry.load(arm.version)


def _stored(connection: Connection, name: str) -> Experiment:
    if found := read_experiments(connection).get(name):
        return found
    raise Problem(404, "unknown_experiment", "There is no experiment of that name.")
