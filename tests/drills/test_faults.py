"""Faults under load. No request may fail, and no answer may mix two models."""

import os
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
import redis as redis_client

from easerve.registry.registry import Pointer, Registry
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.events import Events
from easerve.state.jobs import Jobs
from tests.drills.load import FULL, Traffic
from tests.servers import EASERVE, Postgres, Seaweed, eventually, running
from tests.services import Service
from tests.shops import WITH_KEY, ids
from trainer.pipeline import train
from trainer.recipe import Recipe
from trainer.sample import write_sample


@contextmanager
def under_load(shop, **options):
    shop.train()
    with (
        Service(shop.home, **options) as service,
        Traffic(service, Settings(home=shop.home)) as traffic,
    ):
        yield service, traffic


def test_model_swaps(shop, redis):
    with under_load(shop, redis_url=redis.url) as (service, traffic):
        for swap in range(50 if FULL else 4):
            version = shop.train(solver=("exact", "blocks")[swap % 2], l2=1 + swap).manifest.version
            traffic.remember(version)
            eventually(lambda v=version: service.version() == v)


def test_redis_frozen_killed_restarted_and_full(shop, redis):
    with under_load(shop, redis_url=redis.url) as (service, traffic):
        for fault in (redis.freeze, redis.kill, redis.start):
            fault()
            traffic.flow()
        eventually(lambda: httpx.get(f"{service.url}/health").json()["cache"]["status"] == "ok")
        with redis_client.from_url(redis.url) as store:
            eventually(store.dbsize)
            store.config_set("maxmemory", 1)
            eventually(
                lambda: "OOM" in service.log.read_text() or "maxmemory" in service.log.read_text()
            )


def test_the_trainer_killed_at_each_stage(shop, tmp_path):
    settings = Settings(home=shop.home)
    recipe = Recipe(interactions=write_sample(tmp_path / "sample").interactions)
    train(recipe, settings)
    # The real job, which kills itself on entering a stage, or once its files are written.
    script = """if True:
        import os, sys
        from easerve.registry import folder
        from easerve.settings import load_settings
        from trainer.jobs import job
        stage, flush = job.JobProgress.stage, folder.flush
        die = lambda place: place.startswith(sys.argv[2]) and os.kill(os.getpid(), 9)
        job.JobProgress.stage = lambda self, name: die(name) or stage(self, name)
        folder.flush = lambda path: die("Flushing") or flush(path)
        job.run(sys.argv[1], load_settings(home=sys.argv[3]))"""
    stages = ("Reading", "Tuning", "Fitting", "Checking", "Publishing", "Flushing")
    with Service(shop.home) as service, Traffic(service, settings), Database(settings) as database:
        jobs, version = Jobs(database), service.version()
        for stage in stages if FULL else stages[-1:]:
            jobs.request(search=stage == "Tuning")
            job = jobs.claim()
            assert (
                subprocess.run([EASERVE[0], "-c", script, job.job_id, stage, shop.home]).returncode
                == -9
            )
            jobs.cancel(job.job_id)
            assert Registry(settings).versions() == [version]


def test_a_killed_trainer_is_tried_again(shop):
    with (
        under_load(shop) as (service, traffic),
        running(*EASERVE, "worker", "--home", shop.home) as worker,
    ):
        job_id = httpx.post(f"{service.url}/retrain", headers=WITH_KEY).json()["job_id"]
        eventually(psutil.Process(worker.pid).children)[0].kill()

        def job():
            return httpx.get(f"{service.url}/jobs/{job_id}", headers=WITH_KEY).json()

        traffic.remember(eventually(lambda: job()["model_version"]))
        assert (job()["status"], job()["attempts"]) == ("succeeded", 2)


def test_a_full_disk_while_publishing(shop):
    # Only the models' files fail, as on a volume with no room for one more.
    script = """if True:
        import errno, numpy, easerve.cli
        def save(path, *_, **__):
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        numpy.save = save
        easerve.cli.main()"""
    with under_load(shop) as (service, _), _small_disk(shop.home / "models") as is_real:
        command = EASERVE if is_real else (EASERVE[0], "-c", script)
        arguments = "train", shop.orders, "--home", shop.home, "--force"
        done = subprocess.run([*command, *arguments], capture_output=True, text=True)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
        assert [p.name for p in (shop.home / "models").glob("*/")] == [service.version()]


@contextmanager
def _small_disk(folder):
    """For root in the full drill: a real file system with no room left, over the folder."""
    if not FULL or os.geteuid():
        yield False
        return
    content = subprocess.check_output(["tar", "-cC", folder, "."])
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=10m", "tmpfs", folder], check=True)
    try:
        subprocess.run(["tar", "-xC", folder], input=content, check=True)
        size = shutil.disk_usage(folder).used + 40_000  # room for part of a version
        subprocess.run(["mount", "-o", f"remount,size={size}", folder], check=True)
        yield True
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("damage", ["weights/matrix.npy", "manifest.json"])
def test_a_corrupt_version_is_refused_even_after_a_restart(shop, damage):
    registry, broken = Registry(Settings(home=shop.home)), shop.train().manifest.version
    with under_load(shop) as (service, _):
        good = service.version()
        (shop.home / "models" / broken / damage).write_bytes(b'{"format": 99}')
        registry.point(Pointer(version=broken))
        eventually(lambda: broken in service.log.read_text())
    with Service(shop.home) as service:
        assert service.version() == good


def test_replicas_share_a_version_and_outlast_the_store_and_the_database(
    shop, tmp_path, monkeypatch
):
    with Postgres() as postgres, Seaweed() as s3:
        for name, value in (s3.env | {"EASERVE_DATABASE_URL": postgres.url}).items():
            monkeypatch.setenv(name, value)
        shop.train()
        with Service(tmp_path / "one") as one, Service(tmp_path / "two") as two:

            def listed(service):
                return ids(httpx.post(f"{service.url}/recommend", json={"limit": 30}).json())

            with Traffic(one, Settings(home=shop.home)) as traffic:
                httpx.patch(f"{one.url}/items/tea-2", json={"hidden": True}, headers=WITH_KEY)
                version, start = shop.train(l2=3).manifest.version, time.monotonic()
                eventually(lambda: one.version() == two.version() == version)
                print(
                    f"\nBoth replicas served the new version after {time.monotonic() - start:.1f} s"
                )
                traffic.remember(version)
                eventually(lambda: "tea-2" not in listed(two))
                erased = {"user_ids": ["user0@example.com"]}
                httpx.post(f"{one.url}/users/forget", json=erased, headers=WITH_KEY, timeout=60)
                for home in (
                    tmp_path / "two",
                    tmp_path / "fresh",
                ):  # a replica's copy, and the store's
                    registry = Registry(Settings(home=home))
                    eventually(lambda r=registry: len(r.load(version).log) == 89)
                s3.kill()
                postgres.kill()
                by_user = httpx.post(
                    f"{one.url}/recommend", json={"user_id": "a"}, headers=WITH_KEY
                )
                assert by_user.json()["code"] == "state_unavailable"
                two.kill()
                two.start()
                assert (two.version(), len(listed(two))) == (version, 26)
                postgres.start()
                httpx.patch(
                    f"{one.url}/items/tea-2", json={"fields": {"price": 1}}, headers=WITH_KEY
                )
                eventually(
                    lambda: (
                        '"price":1.0' in httpx.get(f"{two.url}/items/tea-2", headers=WITH_KEY).text
                    )
                )


def test_no_acknowledged_event_is_lost_to_sigkill(shop):
    shop.train()
    acknowledged = []

    def post(url, name):
        with httpx.Client(headers=WITH_KEY) as client, suppress(httpx.HTTPError):
            for number in range(100_000):
                event = {"user_id": "a", "item_id": f"{name}-{number}"}
                client.post(f"{url}/events", json={"events": [event]}).raise_for_status()
                acknowledged.append(event["item_id"])

    for run in range(5 if FULL else 1):
        with Service(shop.home) as service:
            clients = [
                threading.Thread(target=post, args=(service.url, f"{run}-{n}")) for n in range(4)
            ]
            for client in clients:
                client.start()
            eventually(lambda goal=len(acknowledged) + 200: len(acknowledged) > goal)  # noqa: B008
            service.kill()
            for client in clients:
                client.join()
    with Database(Settings(home=shop.home)) as database:
        stored = {row.item_id for rows in Events(database, 1).for_training(False) for row in rows}
    assert stored >= set(acknowledged)
    print(f"\n{len(acknowledged):,} acknowledged events, none lost")
