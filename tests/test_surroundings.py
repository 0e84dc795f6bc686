"""Agreeing with what it runs on: databases, Redis, proxies, containers and upgrades."""

import os
import resource
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
import pytest
import redis as redis_client
import yaml
from sqlalchemy import Engine, event

from app.server import trusted
from easerve import machine
from easerve.registry.registry import Registry
from easerve.settings import Settings
from tests.app.test_cache import ask, cache_status
from tests.app.test_users import ANN, post, unseen
from tests.servers import EASERVE, PgBouncer, Postgres, Redis, eventually, free_port, running
from tests.services import Service
from tests.shops import WITH_KEY

ROOT = Path(__file__).parents[1]


def test_behind_pgbouncer(shop, monkeypatch):
    with Postgres() as postgres, PgBouncer(postgres) as bouncer:
        monkeypatch.setenv("EASERVE_DATABASE_URL", bouncer.url)
        shop.train()
        with shop.client() as client:
            for n in range(8):  # psycopg would prepare a statement on its sixth use
                post(client, {"user_id": ANN, "item_id": f"bike-{n}"})
                assert f"bike-{n}" not in unseen(client, ANN)


def test_no_statement_needs_sqlite_3_35(shop, monkeypatch):
    monkeypatch.setattr("sqlite3.dbapi2.sqlite_version_info", (3, 31, 1))
    statements = []

    def note(_, __, statement, *___):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        shop.train()
        shop.retrain()
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert any("jobs" in statement for statement in statements)
    assert not any("RETURNING" in statement for statement in statements)


class RedisNode(Redis):
    def __init__(self):
        super().__init__()
        self.bus = free_port()

    def command(self):
        cluster = "--cluster-enabled", "yes", "--cluster-port", self.bus
        return *super().command(), *cluster, "--cluster-announce-ip", "127.0.0.1"


def test_a_redis_cluster_by_a_node_that_does_not_hold_the_keys(shop):
    shop.train()
    with RedisNode() as first, RedisNode() as second, ExitStack() as stack:
        empty, holder = (
            stack.enter_context(redis_client.from_url(node.url)) for node in (first, second)
        )
        holder.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
        holder.execute_command("CLUSTER MEET", "127.0.0.1", first.port, first.bus)
        eventually(lambda: all(n.cluster("INFO")["cluster_state"] == "ok" for n in (empty, holder)))
        for expected in ("miss", "hit"):
            with shop.client(redis_url=first.url) as client:
                eventually(lambda: cache_status(client) == "ok")
                assert [ask(client, f"tea-{n}").headers["x-cache"] for n in range(5)] == [
                    expected
                ] * 5
                eventually(lambda: holder.dbsize() == 6)  # with the probe


def test_health_tells_of_a_full_redis(shop, redis):
    with shop.client(redis_url=redis.url) as client, redis_client.from_url(redis.url) as store:
        for room, status in ((1, "unavailable"), (0, "ok")):
            store.config_set("maxmemory", room)
            eventually(lambda s=status: cache_status(client) == s)


def test_state_up_tells_of_a_home_that_takes_no_writes(shop):
    """A limit on the size of files fails writes as a full disk does."""
    shop.train()
    with Service(shop.home) as service:
        for room, expected in ((resource.RLIM_INFINITY, 1), (4096, 0)):
            psutil.Process(service.process.pid).rlimit(
                resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY)
            )
            metrics = httpx.get(f"{service.url}/metrics", headers=WITH_KEY).text
            assert f"easerve_state_up {expected}.0" in metrics


@pytest.mark.parametrize("origins", ["*", "https://shop.example"])
def test_an_answer_that_a_cdn_may_keep_suits_every_origin(shop, origins):
    shop.train()
    with shop.client(cors_origins=origins) as client:
        headers = client.get("/recommend").headers
    assert "Origin" in headers["vary"]
    assert headers.get("access-control-allow-origin") == (origins if origins == "*" else None)


def test_a_proxy_that_is_not_trusted_is_logged_and_the_gateway_can_be(shop, tmp_path, caplog):
    with (
        shop.client() as client,
        httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.2")) as proxy,
    ):
        client.get("/health", headers={"X-Forwarded-For": "192.0.2.1"})
        assert "not believed" not in caplog.text
        proxy.get(f"{client.base_url}/health", headers={"X-Forwarded-For": "192.0.2.1"})
    assert "from 127.0.0.2 is not believed" in caplog.text
    routes = tmp_path / "route"
    routes.write_text("Iface Destination Gateway\neth0 00000000 010012AC\neth0 000012AC 00000000\n")
    assert trusted(["::1", "gateway"], routes) == ["::1", "172.18.0.1"]


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        (
            "0::/system.slice/a.service",
            {
                "system.slice/cpu.max": "50000 100000",
                "system.slice/a.service/cpu.max": "max 100000",
                "system.slice/a.service/memory.max": "999",
            },
        ),
        (
            "4:cpu,cpuacct:/docker/1\n3:memory:/docker/1",
            {
                "cpu/cpu.cfs_quota_us": "100000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "999",
            },
        ),
    ],
    ids=["systemd", "cgroup v1"],
)
def test_limits_of_a_control_group(tmp_path, monkeypatch, groups, files):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert (machine.cores(tmp_path), machine.memory(tmp_path)) == (1, 999)


def test_a_kernel_follows_a_change_in_one_that_it_calls(tmp_path):
    package = tmp_path / "easerve"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "kernels.py").write_text((ROOT / "easerve/kernels.py").read_text())
    start = "from easerve.kernels import kernel\n"
    (package / "outer.py").write_text(
        f"{start}from easerve.inner import inner\n@kernel\ndef outer():\n    return inner()"
    )
    for value in (1, 22):
        (package / "inner.py").write_text(f"{start}@kernel\ndef inner():\n    return {value}")
        script, env = (
            "from easerve.outer import outer; print(outer())",
            os.environ | {"NUMBA_CACHE_DIR": "volume"},
        )
        assert int(subprocess.check_output([sys.executable, "-c", script], env=env)) == value
    assert list(tmp_path.glob("volume/**/outer*.nbi"))


def test_the_worker_stays_up_for_a_file_that_needs_an_option(shop):
    shop.orders.write_text(shop.orders.read_text().replace("user_id", "Kunde"))
    env = {"EASERVE_INTERACTIONS": str(shop.orders), "EASERVE_HOME": str(shop.home)}
    for _ in ("fails", "leaves the remedy alone"):
        with running(*EASERVE, "worker", "--train-first", env=env):
            eventually((shop.home / "worker.alive").exists)
        (shop.home / "worker.alive").unlink()
        assert not shop.command("train", shop.orders, "--column", "user_id=Kunde")
    assert len(Registry(Settings(home=shop.home)).versions()) == 2


def test_compose_builds_no_tag_twice_and_leaves_choices_to_the_env_file():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert not [name for name, service in services.items() if {"build", "image"} <= service.keys()]
    assert all(
        value.startswith(f"${{{name}:-") for name, value in services["api"]["environment"].items()
    )
    assert services["trainer"]["deploy"]["resources"]["limits"]["cpus"].endswith(":-0}")
