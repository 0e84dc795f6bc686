"""Run retraining jobs, each in a process of its own, whose memory goes back when it ends."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

from easerve.errors import StateError
from easerve.processes import child
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.events import Events
from easerve.state.jobs import SILENCE_SECONDS, Jobs
from trainer.progress import Progress

POLL_SECONDS = 0.5


def work(settings: Settings, progress: Progress) -> None:
    home = settings.home
    with Database(settings) as database:
        jobs, events = Jobs(database), Events(database, settings.event_days)
        while True:
            _show_life(home)
            try:
                events.delete_expired()
                if job_id := jobs.claim():
                    progress.say(f"Job {job_id} started")
                    _supervise(home, jobs, job_id)
            except StateError as error:
                progress.say(str(error))
            time.sleep(POLL_SECONDS)


def _supervise(home: Path, jobs: Jobs, job_id: str) -> None:
    reason = "The worker was stopped."
    try:
        with child(home, "run-job", job_id) as process:
            while process.poll() is None:
                jobs.keep_alive(job_id)
                _show_life(home)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(SILENCE_SECONDS / 10)
        reason = f"The trainer ended with status {process.returncode}. See the worker's log."
        if process.returncode == -9:
            reason = "The trainer was killed, most likely for lack of memory."
    finally:
        jobs.fail(job_id, reason)


def _show_life(home: Path) -> None:
    """The file whose age a container's health check reads."""
    (home / "worker.alive").touch()
