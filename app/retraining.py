"""Ask for a retrain, and follow it. A worker does the training."""

from fastapi import Request

from app.access.routes import keyed_router
from app.problems import Problem, documented
from app.resources import resources
from easerve.state.documents import stored_recipe
from easerve.state.jobs import Job, Jobs

router = keyed_router("retraining")


@router.post("/retrain", status_code=202, responses=documented(409))
def retrain(request: Request) -> Job:
    """Train again from the sources and options of the last `easerve train`."""
    service = resources(request)
    database = service.database
    if stored_recipe(database) is None and not service.users.store.any_real():
        raise Problem(
            409,
            "no_recipe",
            "There is nothing to repeat. Run `easerve train` once, or post events.",
        )
    return Jobs(database).request()


@router.get("/jobs/{job_id}", responses=documented(404, 422))
def job(request: Request, job_id: str) -> Job:
    found = Jobs(resources(request).database).get(job_id)
    if found is None:
        raise Problem(404, "unknown_job", "There is no such job. Use the job_id from /retrain.")
    return found
