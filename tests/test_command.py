"""The command, run as a user runs it."""

import json
import os
import shlex
import subprocess
import sys

import httpx
import psutil
import pytest

from easerve.registry.registry import Registry
from easerve.settings import Settings
from tests.servers import EASERVE, eventually, free_port, running


def run(*arguments, **env):
    command = [*EASERVE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | env)


def test_the_demo_prints_a_request_that_works_even_beside_another_app_package(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__init__.py").write_text("raise SystemExit('not ours')")
    port = free_port()
    with running(*EASERVE, "demo", "--port", port, stdout=subprocess.PIPE, text=True) as demo:
        words = shlex.split(next(line for line in demo.stdout if "curl" in line))
        answer = httpx.post(words[1], json=json.loads(words[-1])).json()
        assert [item["source"] for item in answer["items"]] == ["model"] * 5
        assert httpx.get(f"http://127.0.0.1:{port}/health").json()["model"]["sample"]
        (first,) = psutil.Process(demo.pid).children()
        first.kill()
        (worker,) = eventually(lambda: set(psutil.Process(demo.pid).children()) - {first})
        demo.kill()
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert Registry(Settings(home=tmp_path / ".easerve")).current() is None


def test_train_then_recommend(shop, tmp_path):
    trained = run("train", shop.orders, "--items", shop.products, "--model", "add-ease")
    assert "Published" in trained.stderr
    assert run("recommend", shop.orders, "--limit", 2, "--out", "out.csv").returncode == 0
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + 2 * 90


def test_the_worker_can_train_first_on_configured_files(shop):
    env = {"EASERVE_INTERACTIONS": str(shop.orders), "EASERVE_HOME": str(shop.home)}
    with running(*EASERVE, "worker", "--train-first", env=env):
        eventually((shop.home / "worker.alive").exists)
    assert Registry(Settings(home=shop.home)).load().manifest.counts["users"] == 90


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["train", "missing.csv"], {}, "no file at"),
        (["train", "x.csv", "--min-rating", "nan"], {}, "finite"),
        (["recommend", "x.csv", "--out", "y.csv"], {}, "There is no model"),
        (["serve"], {"EASERVE_PORT": "eighty"}, "port"),
        (["worker", "--train-first"], {"EASERVE_INTERACTIONS": "gone.csv"}, "no file at"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(arguments, env, message):
    done = run(*arguments, **env)
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_help_loads_no_heavy_library():
    script = "import sys, easerve.cli as c; c.build().help_print([]); print(sorted(sys.modules))"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "'cyclopts'" in modules
    assert "'numpy'" not in modules


def test_serve_prints_the_consoles_link_and_keeps_the_key_out_of_a_log(shop):
    words, port = ("serve", "--no-worker", "--home", shop.home, "--port"), free_port()
    with running(*EASERVE, *words, port, stdout=subprocess.PIPE, text=True) as service:
        lines = service.stdout.readline() + service.stdout.readline()
    assert f"http://127.0.0.1:{port}" in lines
    assert (shop.home / "api_key").read_text().strip() not in lines
