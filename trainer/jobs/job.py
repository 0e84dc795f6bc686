"""One retraining job, in the process that the worker started for it."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from easerve.errors import CancelledError, EaserveError, RejectedError, StateError
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.jobs import Job, Jobs
from trainer.pipeline import retrain
from trainer.progress import Progress

log = logging.getLogger(__name__)


class JobProgress(Progress):
    def __init__(self, jobs: Jobs, job: Job) -> None:
        self._jobs, self._job = jobs, job
        self._next_report = 0.0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        if not self._jobs.report(self._job, stage=name, progress=None):
            raise CancelledError
        yield

    def advance(self, done: float) -> None:
        if time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + 0.5
            with suppress(StateError):
                self._jobs.report(self._job, progress=done)

    def say(self, text: str) -> None:
        log.info("%s", text)


def run(job_id: str, settings: Settings) -> None:
    os.nice(19)  # requests on the same machine come first
    with Database(settings) as database:
        jobs = Jobs(database)
        job = jobs.get(job_id)
        assert job is not None
        try:
            retrain(job, settings, JobProgress(jobs, job))
        except RejectedError as error:
            log.warning("%s", error)
            jobs.finish(job, "rejected", error.version, error.why)
        except (EaserveError, OSError) as error:
            log.error("%s", error)
            jobs.finish(job, "failed", None, str(error))
