"""Ask for a retrain, and follow it. A worker does the training."""

from fastapi import Request
from pydantic import Field

from app.access.routes import keyed_router
from app.http.problems import Problem, documented
from app.resources import resources
from easerve.recommend.request import Strict
from easerve.registry.releases import Releases
from easerve.state.jobs import Job, Jobs

router = keyed_router("retraining")


class RetrainRequest(Strict):
    search: bool = Field(False, description="Tune afresh, rather than from the live parameters.")


@router.post("/retrain", status_code=202, responses=documented(409))
def retrain(request: Request, body: RetrainRequest | None = None) -> Job:
    """Train again by the current version's recipe."""
    service = resources(request)
    recipe = Releases(service.registry, service.database).recipe()
    if recipe is None and not service.users.store.any_real():
        detail = "There is nothing to train on. Run `easerve train` once, or post events."
        raise Problem(409, "no_recipe", detail)
    return Jobs(service.database).request(search=bool(body and body.search))


@router.get("/jobs")
def list_jobs(request: Request) -> list[Job]:
    """The latest twenty."""
    return Jobs(resources(request).database).latest()


@router.get("/jobs/{job_id}")
def show_job(request: Request, job_id: str) -> Job:
    found = Jobs(resources(request).database).get(job_id) if job_id.isalnum() else None
    if found is None:
        raise Problem(404, "unknown_job", "There is no such job. Use the job_id from /retrain.")
    return found


@router.post("/jobs/{job_id}/cancel")
def cancel_job(request: Request, job_id: str) -> Job:
    """A job that has not ended becomes `cancelled`."""
    Jobs(resources(request).database).cancel(show_job(request, job_id).job_id)
    return show_job(request, job_id)
