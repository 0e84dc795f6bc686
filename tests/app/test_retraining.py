import psutil
import pytest

from easerve.registry.registry import Registry
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.documents import is_due
from tests.servers import EASERVE, eventually, running
from tests.shops import KEY, WITH_KEY


def finished_job(client):
    response = client.post("/retrain", headers=WITH_KEY)
    assert response.status_code == 202

    def finished():
        job = client.get(f"/jobs/{response.json()['job_id']}", headers=WITH_KEY).json()
        return job["status"] not in ("queued", "running") and job

    return eventually(finished)


@pytest.mark.parametrize("headers", [{}, {"X-API-Key": "wrong"}, {"Authorization": "Bearer no"}])
def test_retraining_needs_the_key(shop, headers):
    with shop.client() as client:
        assert client.post("/retrain", headers=headers).status_code == 401
        assert client.get("/jobs/1", headers=headers).status_code == 401


def test_with_nothing_to_repeat_or_follow_the_error_says_so(shop):
    with shop.client() as client:
        bearer = {"Authorization": f"Bearer {KEY}"}
        assert client.post("/retrain", headers=bearer).json()["code"] == "no_recipe"
        assert client.get("/jobs/1", headers=bearer).json()["code"] == "unknown_job"


def test_without_a_configured_key_a_private_one_is_generated(shop):
    with shop.client(api_key=None) as client:
        path = shop.home / "api_key"
        assert path.stat().st_mode & 0o777 == 0o600
        assert client.get("/jobs/1").status_code == 401
        assert (
            client.get("/jobs/1", headers={"X-API-Key": path.read_text().strip()}).status_code
            == 404
        )


def test_a_retrain_goes_live_and_a_failed_one_changes_nothing(shop):
    first = shop.train().manifest.version
    with shop.client() as client, running(*EASERVE, "worker", "--home", shop.home):
        second = finished_job(client)["model_version"]
        assert second != first
        eventually(lambda: second in client.get("/health").text)

        shop.write_orders(shop.rows[:100])
        job = finished_job(client)
        assert (job["status"], "shrank" in job["error"]) == ("rejected", True)

        shop.orders.write_text("oops,columns\n1,2\n")
        job = finished_job(client)
        assert job["status"] == "failed"
        assert "no user_id column" in job["error"]
        assert second in client.get("/health").text


def test_a_running_job_shows_its_stage_and_can_be_cancelled(shop):
    version = shop.train().manifest.version
    shop.write_orders([(f"u{n // 9}", f"tea-{n % 9}", n) for n in range(900_000)])
    with shop.client() as client, running(*EASERVE, "worker", "--home", shop.home) as worker:
        url = f"/jobs/{client.post('/retrain', headers=WITH_KEY).json()['job_id']}"
        eventually(lambda: client.get(url, headers=WITH_KEY).json()["stage"] == "Reading")
        assert client.post(url + "/cancel", headers=WITH_KEY).json()["status"] == "cancelled"
        eventually(lambda: not psutil.Process(worker.pid).children())
        assert client.get("/models", headers=WITH_KEY).json()["current"] == version


def test_the_worker_retrains_on_its_schedule(shop):
    first, settings = shop.train().manifest.version, Settings(home=shop.home)
    with Database(settings) as database:
        is_due(database, 0)  # as if a time had passed while no worker ran
    with running(*EASERVE, "worker", "--home", shop.home, env={"EASERVE_SCHEDULE": "0 3 * * *"}):
        eventually(lambda: Registry(settings).current() != first)
