"""Retraining jobs: the service or the schedule adds them, and workers run them one at a time."""

import secrets
import time
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from easerve.state.database import Database
from easerve.state.tables import jobs

SILENCE_SECONDS = 20.0  # a running job that is not heard from for this long has lost its worker
MOST_ATTEMPTS = 3
Status = Literal["queued", "running", "succeeded", "rejected", "failed", "cancelled"]
_RUNNING, _QUEUED = jobs.c.status == "running", jobs.c.status == "queued"


class Job(BaseModel, frozen=True):
    job_id: str
    status: Status
    scheduled: bool
    search: bool = Field(description="Tunes afresh, rather than from the live parameters.")
    attempts: int
    stage: str | None
    progress: float | None = Field(description="The share of the stage that is done.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    model_version: str | None
    error: str | None


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def request(self, *, search: bool = False, scheduled: bool = False) -> Job:
        """Queue a job. One that is still waiting serves this request too."""
        with self._database.transaction() as connection:
            waiting = connection.execute(select(jobs).where(_QUEUED)).first()
            job_id = waiting.job_id if waiting else secrets.token_hex(8)
            if waiting:
                change: Any = update(jobs).where(jobs.c.job_id == job_id)
                if not scheduled:  # a request by hand ends a hold only if it came after it
                    change = change.values(created_at=time.time())
                search, scheduled = search or waiting.search, scheduled and waiting.scheduled
            else:
                change = insert(jobs).values(
                    job_id=job_id, status="queued", created_at=time.time(), attempts=0
                )
            connection.execute(change.values(search=search, scheduled=scheduled))
            return _job(connection, job_id)

    def get(self, job_id: str) -> Job | None:
        return next(iter(self.latest(jobs.c.job_id == job_id)), None)

    def latest(self, *conditions: ColumnElement[bool]) -> list[Job]:
        query = select(jobs).where(*conditions).order_by(jobs.c.created_at.desc()).limit(20)
        with self._database.reading() as connection:
            return [Job.model_validate(row._asdict()) for row in connection.execute(query)]

    def counts(self) -> dict[str, int]:
        with self._database.reading() as connection:
            rows = connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status))
            return dict(rows.all())

    def claim(self) -> Job | None:
        """Start the waiting job, unless another is running."""
        now = time.time()
        with self._database.transaction() as connection:
            _retry(connection, jobs.c.alive_at < now - SILENCE_SECONDS, "The worker died.")
            if connection.scalar(select(jobs.c.job_id).where(_RUNNING)):
                return None
            oldest = select(jobs.c.job_id).where(_QUEUED).order_by(jobs.c.created_at).limit(1)
            if (job_id := connection.scalar(oldest)) is None:
                return None
            started = {"started_at": now, "alive_at": now, "attempts": jobs.c.attempts + 1}
            connection.execute(
                update(jobs).where(jobs.c.job_id == job_id).values(status="running", **started)
            )
            return _job(connection, job_id)

    def report(self, job: Job, **values: Any) -> bool:
        """False if this attempt is over: ended, cancelled, or given up for dead."""
        with self._database.transaction() as connection:
            return _report(connection, job, **values)

    def finish(
        self, job: Job, status: Status, version: str | None, error: str | None = None
    ) -> None:
        self.report(job, status=status, finished_at=time.time(), model_version=version, error=error)

    def retry(self, job: Job, reason: str) -> None:
        """Does nothing to an attempt that is over."""
        with self._database.transaction() as connection:
            _retry(connection, _is_attempt(job), reason)

    def cancel(self, job_id: str) -> None:
        change = update(jobs).where(jobs.c.job_id == job_id, _RUNNING | _QUEUED)
        with self._database.transaction() as connection:
            connection.execute(
                change.values(status="cancelled", finished_at=time.time(), error="Cancelled.")
            )


def succeed(connection: Connection, job: Job, version: str) -> bool:
    """In the transaction that makes the version current, so that no cancel can come between."""
    ended = {"finished_at": time.time(), "model_version": version, "error": None}
    return _report(connection, job, status="succeeded", **ended)


def _job(connection: Connection, job_id: str) -> Job:
    return Job.model_validate(
        connection.execute(select(jobs).where(jobs.c.job_id == job_id)).one()._asdict()
    )


def _report(connection: Connection, job: Job, **values: Any) -> bool:
    change = update(jobs).where(_is_attempt(job), _RUNNING)
    return bool(connection.execute(change.values(alive_at=time.time(), **values)).rowcount)


def _is_attempt(job: Job) -> ColumnElement[bool]:
    return (jobs.c.job_id == job.job_id) & (jobs.c.attempts == job.attempts)


def _retry(connection: Connection, which: ColumnElement[bool], reason: str) -> None:
    change = update(jobs).where(_RUNNING, which).values(error=reason, stage=None, progress=None)
    connection.execute(change.where(jobs.c.attempts < MOST_ATTEMPTS).values(status="queued"))
    connection.execute(change.values(status="failed", finished_at=time.time()))
