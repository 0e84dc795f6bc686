"""The manual's examples, run as they are written."""

import csv
import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from pydantic import TypeAdapter

from easerve.catalogue.fields import TYPES
from easerve.catalogue.filters import mask_of
from easerve.recommend.request import Answer, RecommendRequest
from easerve.settings import Settings, load_settings
from easerve.state.reports import Report
from tests.servers import eventually, free_port, program, running, serving
from tests.shops import KEY, write_csv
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


@pytest.fixture
def camping_shop(tmp_path):
    """The files that the manual speaks of, in the working folder."""
    random, names = np.random.default_rng(0), ["tent", "mat", "stove", *map(str, range(20))]
    rows = [
        (order, f"user{order % 60}@example.com", item, f"2026-05-{1 + order % 28:02}", 9.5, 1)
        for order in range(120)
        for item in {*random.choice(names, 3), *["tent", "mat"] * (order % 3 == 0)}
    ]
    (example,) = blocks("csv", ROOT / "docs/data.md")
    lines = [*csv.reader(example.splitlines()), *rows]
    titles = ["Title", *(line[2].title() for line in lines[1:])]
    write_csv(tmp_path / "orders.csv", [(*a, b) for a, b in zip(lines, titles, strict=True)])
    products = [(n, n.title(), ("Alder", "Corvid")[len(n) % 2], 4 * len(n)) for n in names]
    write_csv(tmp_path / "products.csv", [("SKU", "Name", "Brand", "Price"), *products])


class Shell:
    """Runs the manual's commands, with this test's port in place of 8000."""

    def __init__(self, stack):
        self.port, self._stack = free_port(), stack
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self._env = {"PATH": path, "EASERVE_PORT": str(self.port)}

    def local(self, text):
        return text.replace("localhost:8000", f"127.0.0.1:{self.port}")

    def run(self, block):
        """Returns the last command's output."""
        output = None
        for command in re.split(r"\n(?! )", self.local(block).strip()):
            if command.endswith("easerve serve"):
                self._stack.enter_context(running("env", *command.split(), env=self._env))
                eventually(lambda: httpx.get(f"http://127.0.0.1:{self.port}/health").is_success)
            elif command.startswith(("easerve", "curl")):
                script = "KEY=$(cat .easerve/api_key); " + command.replace(
                    "curl", "curl -sS --fail-with-body"
                )
                options = {"env": os.environ | self._env, "capture_output": True, "text": True}
                done = subprocess.run(["sh", "-c", script], **options)
                assert not done.returncode, command + done.stdout + done.stderr
                output = done.stdout
                if command.startswith("easerve placements"):
                    time.sleep(1)  # the time within which the manual says that a service has it
        return output


@pytest.fixture
def shell():
    program("curl")
    with ExitStack() as stack:
        yield Shell(stack)


def test_the_tutorial(camping_shop, shell, page, tmp_path):
    steps = re.findall(
        r"```(sh|html)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL
    )
    answers = []
    for language, code in steps:
        if language == "sh":
            answers.append(shell.run(code))
            continue
        (path := tmp_path / f"{len(code)}.html").write_text(shell.local(code))
        sent = "click" if "easerve-shelf" in code else "purchase"
        with page.expect_response(lambda answer, s=sent: s in (answer.request.post_data or "")):
            page.goto(path.as_uri())
            if sent == "click":
                page.locator("[part=card]").first.click()
    listed, _, report, erased = map(json.loads, answers[-4:])
    assert listed["items"][0]["item_id"] == "mat"
    (shelf,) = report["placements"]
    assert (shelf["clicks"], shelf["orders"], shelf["revenue"], erased["known"]) == (1, 1, 25, 1)
    assert shelf["impressions"] > 0


def test_every_other_command(camping_shop, shell):
    first = ["README.md", "models.md", "lists.md"]  # the others use what these make
    pages = sorted(PAGES, key=lambda page: first.index(page.name) if page.name in first else 9)
    commands = blocks("sh", *(page for page in pages if page.name != "tutorial.md"))
    for block in commands:
        shell.run(block.replace("\neaserve serve", "\nEASERVE_VISITORS=true easerve serve"))
    assert "".join(commands).count("curl") > 20


def test_the_examples_of_json_have_the_forms_that_the_service_uses():
    forms = {"api.md": RecommendRequest, "lists.md": Answer, "results.md": Report}
    for name, form in forms.items():
        (example,) = blocks("json", ROOT / "docs" / name)
        assert TypeAdapter(form).validate_json(example)
    assert len(blocks("json", *PAGES)) == len(forms)


def test_the_filters_can_be_read():
    table = (ROOT / "docs/lists.md").read_text().split("| Filter | Keeps |")[1].split("\n\n")[0]
    cells = (line.split("|")[1] for line in table.splitlines()[2:])
    filters = re.findall("`(.*?)`", "".join(cells))
    date, kinds = TYPES["date"], {"brand": "text", "tags": "list"}
    types = {"added": date, "first_sale": date} | {name: TYPES[k] for name, k in kinds.items()}
    masks = [
        mask_of(f, lambda name: pa.nulls(1, types.get(name, pa.float64())), 0) for f in filters
    ]
    assert [f for f, mask in zip(filters, masks, strict=True) if mask[0]] == [
        "brand not in ('Alder', 'Corvid')",
        "brand = null",
    ]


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
