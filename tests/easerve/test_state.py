import sqlite3
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from easerve.settings import Settings
from easerve.state import jobs as jobs_module
from easerve.state.database import Database
from easerve.state.documents import is_due, user_secret
from easerve.state.erasures import erase
from easerve.state.events import Event, Events
from easerve.state.jobs import Jobs
from easerve.state.tables import metadata


def secret_in(home):
    with Database(Settings(home=home)) as database:
        return user_secret(database)


def test_migrations_build_the_declared_tables(tmp_path):
    with Database(Settings(home=tmp_path)) as database, database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_processes_that_start_together_agree_on_one_secret(tmp_path):
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        assert len(set(pool.map(secret_in, [tmp_path] * 3))) == 1


def test_one_job_runs_at_a_time_and_later_triggers_share_a_follow_up(tmp_path):
    with Database(Settings(home=tmp_path)) as database:
        jobs = Jobs(database)
        jobs.request()
        first = jobs.claim()
        second, third = jobs.request(scheduled=True), jobs.request(search=True)
        assert third.job_id == second.job_id != first.job_id
        assert (third.search, third.scheduled) == (True, False)
        assert jobs.claim() is None
        jobs.finish(first, "succeeded", "v1")
        jobs.retry(first, "too late")
        assert jobs.get(first.job_id).status == "succeeded"
        assert jobs.claim().job_id == second.job_id


def test_a_job_whose_worker_dies_is_tried_three_times(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs_module, "SILENCE_SECONDS", -1)
    with Database(Settings(home=tmp_path)) as database:
        jobs = Jobs(database)
        job_id = jobs.request().job_id
        attempts = [jobs.claim() for _ in range(3)]
        assert [jobs.report(attempt) for attempt in attempts] == [False, False, True]
        assert jobs.claim() is None
        assert (jobs.get(job_id).status, jobs.get(job_id).error) == ("failed", "The worker died.")


def test_each_time_on_the_schedule_is_due_once(tmp_path):
    with Database(Settings(home=tmp_path)) as database:
        assert [is_due(database, time) for time in (1, 1, 2, 2)] == [False, False, True, False]


def test_a_connection_in_use_at_closing_is_closed_after_its_use(tmp_path):
    with ExitStack() as reading:
        with Database(Settings(home=tmp_path)) as database:
            raw = reading.enter_context(database.reading()).connection.dbapi_connection
        assert raw.execute("select 1").fetchone() == (1,)
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        raw.execute("select 1")


def test_the_quick_read_of_a_users_events_agrees_with_the_long_one(tmp_path):
    with Database(Settings(home=tmp_path)) as database:
        store, now = Events(database, 1), time.time()
        store.add(
            [Event(b"%d" % (n % 3), n, f"i{n}", "view", n, now, False, False) for n in range(9)]
        )
        found = store.later({b"0", b"1"}, 0)
        assert (
            sorted(store.later_at_once((b"0", b"1"), 0)) == sorted(found[b"0"] + found[b"1"]) != []
        )
        erase(database, [b"1"])
        assert store.later_at_once((b"0", b"1"), 0) is None
