"""Run retraining jobs, each in a process of its own, whose memory goes back when it ends."""

import logging
import signal
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from cronsim import CronSim

from easerve.errors import StateError
from easerve.processes import child
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.documents import is_due
from easerve.state.events import Events
from easerve.state.jobs import Job, Jobs

POLL_SECONDS = 0.5
log = logging.getLogger(__name__)


def work(settings: Settings) -> None:
    with Database(settings) as database:
        jobs, events = Jobs(database), Events(database, settings.event_days)
        while True:
            _show_life(settings.home)
            try:
                events.delete_expired()
                if settings.schedule and is_due(database, last_scheduled(settings.schedule)):
                    jobs.request(scheduled=True)
                if job := jobs.claim():
                    log.info("Job %s started", job.job_id)
                    _supervise(settings.home, jobs, job)
                    continue
            except StateError as error:
                log.error("%s", error)
                time.sleep(5)
            time.sleep(POLL_SECONDS)


def last_scheduled(schedule: str) -> float:
    return next(CronSim(schedule, datetime.now(UTC), reverse=True)).timestamp()


def _supervise(home: Path, jobs: Jobs, job: Job) -> None:
    reason = "The worker was stopped."
    try:
        with child(home, "run-job", job.job_id) as process:
            while process.poll() is None and _is_wanted(jobs, job):
                _show_life(home)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
        reason = f"The trainer ended with status {process.returncode}. See the worker's log."
        if process.returncode == -signal.SIGKILL:
            reason = "The trainer was killed, most likely for lack of memory."
    finally:
        jobs.retry(job, reason)


def _is_wanted(jobs: Jobs, job: Job) -> bool:
    with suppress(StateError):  # a short outage need not cost the work done so far
        # A job that has succeeded still prunes old versions.
        return jobs.report(job) or ((now := jobs.get(job.job_id)) and now.status) == "succeeded"
    return True


def _show_life(home: Path) -> None:
    """The file whose age a container's health check reads."""
    with suppress(OSError):
        home.mkdir(parents=True, exist_ok=True)
        (home / "worker.alive").touch()
