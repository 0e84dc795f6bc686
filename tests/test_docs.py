"""The manual's examples, run as they are written."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from app.users.events import PostedEvents
from easerve.recommend.request import RecommendRequest
from easerve.settings import Settings, load_settings
from tests.servers import EASERVE, serving
from tests.shops import KEY
from trainer.pipeline import train
from trainer.sample import write_sample

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, *pages):
    text = "".join(page.read_text() for page in pages)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_recipes(shop, page, tmp_path, monkeypatch):
    shop.home = tmp_path / ".easerve/demo"
    train(write_sample(tmp_path / "sample"), Settings(home=shop.home))
    monkeypatch.setenv("KEY", KEY)
    site = FastAPI()
    site.get("/", response_class=HTMLResponse)(lambda: "<title>Shop</title>")
    with shop.client(public_fields="title,brand,category,price") as client, serving(site) as origin:
        names, (script,) = {}, blocks("js", ROOT / "docs/recipes.md")
        for code in blocks("python", ROOT / "docs/recipes.md"):
            exec(code.replace("http://localhost:8000", str(client.base_url)), names)
        page.goto(origin)
        script = script.replace("http://localhost:8000", str(client.base_url))
        lists = page.evaluate(
            f"async (token) => {{{script} return [home, similar, addOns, reranked]}}",
            names["token"],
        )
        assert page.locator("p").count() == 10
    assert list(map(len, lists)) == [10, 4, 3, 5]
    assert [len(names[n]) for n in ("home", "similar", "add_ons", "reranked", "offline")] == [
        10,
        4,
        3,
        5,
        10,
    ]


def test_the_commands(shop):
    lines = "".join(blocks("sh", *PAGES)).splitlines()
    commands = {
        tuple(shlex.split(line, comments=True)[1:]): None
        for line in lines
        if re.match("easerve (?!serve)", line)
    }
    assert {words[0] for words in commands} == {
        "check",
        "train",
        "evaluate",
        "recommend",
        "audience",
        "placements",
        "items",
        "backup",
        "restore",
    }
    for words in commands:
        subprocess.run([*EASERVE, *words], check=True, capture_output=True)


def test_the_request_bodies():
    request, _, events = map(json.loads, blocks("json", ROOT / "docs/api.md"))
    assert RecommendRequest(**request).explain
    assert PostedEvents(**events).events[0].event == "view"


def test_every_setting_is_documented_and_the_examples_load(monkeypatch):
    documented = re.findall(r"`EASERVE_(\w+)`", (ROOT / "docs/settings.md").read_text())
    assert {name.lower() for name in documented} == set(Settings.model_fields)
    lines = "".join(blocks("ini", *PAGES)).splitlines()
    monkeypatch.setattr(os, "environ", dict(line.split("=", 1) for line in lines))
    assert load_settings().schedule == "0 3 * * *"


@pytest.mark.parametrize("page_path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page_path):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page_path.read_text()):
        path = page_path.parent / target if target else page_path
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
