from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from easerve.settings import Settings
from easerve.state import jobs as jobs_module
from easerve.state.database import Database
from easerve.state.documents import user_secret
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


def test_one_job_runs_at_a_time_and_later_requests_share_a_follow_up(tmp_path):
    with Database(Settings(home=tmp_path)) as database:
        jobs = Jobs(database)
        first = jobs.request().job_id
        assert jobs.claim() == first
        second = jobs.request().job_id
        assert jobs.request().job_id == second != first
        assert jobs.claim() is None
        jobs.succeed(first, "v1")
        jobs.fail(first, "too late")
        assert jobs.get(first).status == "succeeded"
        assert jobs.claim() == second


def test_a_job_whose_worker_died_does_not_block_the_queue(tmp_path, monkeypatch):
    with Database(Settings(home=tmp_path)) as database:
        jobs = Jobs(database)
        lost = jobs.request().job_id
        jobs.claim()
        waiting = jobs.request().job_id
        monkeypatch.setattr(jobs_module, "SILENCE_SECONDS", -1)
        assert jobs.claim() == waiting
        assert jobs.get(lost).status == "failed"
