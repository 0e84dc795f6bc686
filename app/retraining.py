"""Ask for a retrain, and follow it. A worker does the training."""

from fastapi import APIRouter, Depends, Request

from app.access import require_key
from app.problems import Problem, documented
from app.resources import resources
from easerve.state.documents import stored_recipe
from easerve.state.jobs import Job, Jobs

router = APIRouter(
    tags=["retraining"], dependencies=[Depends(require_key)], responses=documented(401, 503)
)


@router.post("/retrain", status_code=202, responses=documented(409))
def retrain(request: Request) -> Job:
    """Train again from the sources and options of the last `easerve train`."""
    database = resources(request).database
    if stored_recipe(database) is None:
        raise Problem(409, "no_recipe", "There is nothing to repeat. Run `easerve train` once.")
    return Jobs(database).request()


@router.get("/jobs/{job_id}", responses=documented(404, 422))
def job(request: Request, job_id: str) -> Job:
    found = Jobs(resources(request).database).get(job_id)
    if found is None:
        raise Problem(404, "unknown_job", "There is no such job. Use the job_id from /retrain.")
    return found
