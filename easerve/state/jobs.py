"""Retraining jobs: the service adds them and a worker runs them, one at a time."""

import secrets
import time
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import insert, select, update

from easerve.state.database import Database
from easerve.state.tables import jobs

SILENCE_SECONDS = 30.0  # a running job that is not heard from for this long has lost its worker


class Job(BaseModel, frozen=True):
    job_id: str
    status: Literal["queued", "running", "succeeded", "rejected", "failed"]
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    model_version: str | None = None
    error: str | None = None


class Jobs:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def request(self) -> Job:
        """Queue a job. One that is still waiting serves this request too."""
        with self._transaction() as connection:
            waiting = connection.execute(select(jobs).where(jobs.c.status == "queued")).first()
            if waiting:
                return Job.model_validate(waiting._asdict())
            job = {
                "job_id": secrets.token_hex(8),
                "status": "queued",
                "created_at": time.time(),
                "scheduled": False,
                "search": False,
                "attempts": 0,
            }
            connection.execute(insert(jobs).values(job))
            return Job.model_validate(job)

    def get(self, job_id: str) -> Job | None:
        with self._transaction() as connection:
            row = connection.execute(select(jobs).where(jobs.c.job_id == job_id)).first()
        return Job.model_validate(row._asdict()) if row else None

    def claim(self) -> str | None:
        """Start the waiting job, unless another is running."""
        now = time.time()
        running = jobs.c.status == "running"
        with self._transaction() as connection:
            connection.execute(
                update(jobs)
                .where(running, jobs.c.alive_at < now - SILENCE_SECONDS)
                .values(status="failed", finished_at=now, error="The worker stopped. Retrain.")
            )
            if connection.scalar(select(jobs.c.job_id).where(running)):
                return None
            return connection.scalar(
                update(jobs)
                .where(jobs.c.status == "queued")
                .values(status="running", started_at=now, alive_at=now)
                .returning(jobs.c.job_id)
            )

    def keep_alive(self, job_id: str) -> None:
        self._update_running(job_id, alive_at=time.time())

    def succeed(self, job_id: str, version: str) -> None:
        self._update_running(
            job_id, status="succeeded", finished_at=time.time(), model_version=version
        )

    def fail(self, job_id: str, error: str) -> None:
        """Does nothing to a job that has already ended."""
        self._update_running(job_id, status="failed", finished_at=time.time(), error=error)

    def _update_running(self, job_id: str, **values: Any) -> None:
        with self._transaction() as connection:
            connection.execute(
                update(jobs).where(jobs.c.job_id == job_id, jobs.c.status == "running"), values
            )
