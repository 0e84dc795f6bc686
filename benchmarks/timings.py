"""Every feature through the command, HTTP and Python, on a small and a large generated shop."""

import json
import shutil
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from statistics import median

import httpx
import numpy as np

import easerve
from benchmarks.generated import SHAPES, shop_files
from benchmarks.harness import EASERVE, KEY, arguments, header, row, running, service, timed
from easerve.recommend.intents import INTENTS

INTERFACES = ("Command", "HTTP", "Python")
PLACEMENT = {"intent": "next", "filter": "price < 60", "max_per": {"brand": 2}, "fields": ["title"]}


class Shop:
    def __init__(self, args: Namespace, name: str) -> None:
        self.orders, self.products = shop_files(name, args.scratch)
        self.home, self.out = args.scratch / f"timings-{name}", args.scratch / "lists.parquet"
        self.files = self.orders, "--items", self.products
        self.histories = np.random.default_rng(0).integers(SHAPES[name].items, size=(99, 20))
        self.seconds: dict[tuple[str, str], float] = {}
        shutil.rmtree(self.home, ignore_errors=True)

    def command(self, feature: str, *words: object) -> None:
        home = ("--home", self.home) * (words[0] not in ("check", "evaluate"))
        self.seconds[feature, "Command"] = timed(*EASERVE, *words, *home).seconds

    def clock(
        self, feature: str, interface: str, call: Callable[[int], object], times: int
    ) -> None:
        """The median. Each call gets its number, so that it can ask for something new."""
        moments = [time.perf_counter()]
        for number in range(times):
            if isinstance(answer := call(number), httpx.Response):
                answer.raise_for_status()
            moments.append(time.perf_counter())
        self.seconds[feature, interface] = median(np.diff(moments))

    def lists(self, interface: str, ask: Callable[..., object]) -> None:
        cases = {f"Lists: `{intent}`": lambda _, i=intent: {"intent": i} for intent in INTENTS}
        cases["Lists: a placement"] = lambda _: {"placement": "home"}
        cases["A new filter, `variety` and `explain`"] = lambda n: {
            "filter": f"price < {50 + n}",
            "variety": 0.3,
            "explain": True,
        }
        for feature, options in cases.items():

            def call(n: int, options: Callable[[int], dict] = options) -> object:
                return ask(history=self.histories[n].tolist(), **options(n))

            self.clock(feature, interface, call, len(self.histories))


def by_command(shop: Shop) -> None:
    shop.command("Check the files", "check", *shop.files)
    shop.command("Train", "train", *shop.files)
    shop.command("Evaluate `ease`", "evaluate", *shop.files)
    shop.command("Save a placement", "placements", "save", "home", json.dumps(PLACEMENT))
    for intent in INTENTS:
        shop.command(f"Lists: `{intent}`", "recommend", "--intent", intent, "--out", shop.out)
    shop.command("Lists: a placement", "recommend", "--placement", "home", "--out", shop.out)
    shop.command("An audience", "audience", "7", "--out", shop.out)
    shop.command("Load the products", "items", "load", shop.products)
    shop.command("List the versions", "models", "list")
    (copy := shop.home / "copy.db").unlink(missing_ok=True)
    shop.command("Back up", "backup", copy)
    shop.command("Restore", "restore", copy)


def by_python(shop: Shop) -> None:
    script = f"import easerve; easerve.load({str(shop.home)!r}).recommend(history=[1])"
    shop.seconds["Start, to the first list", "Python"] = timed(sys.executable, "-c", script).seconds
    model = easerve.load(shop.home)
    model.warm_up()
    shop.lists("Python", model.recommend)


def by_http(shop: Shop) -> None:
    start = time.perf_counter()
    with (
        service(shop.home) as base,
        httpx.Client(base_url=base, headers={"X-API-Key": KEY}, timeout=60) as client,
    ):
        shop.seconds["Start, to the first list", "HTTP"] = time.perf_counter() - start
        shop.lists("HTTP", lambda **body: client.post("/recommend", json=body))

        def purchases(n: int) -> dict[str, object]:
            line = {"order_id": n, "price": 5}
            return {"events": [line | {"user_id": k, "item_id": k % 400} for k in range(1000)]}

        design = {"placement": "home", "arms": {"a": {}, "b": {"intent": "popular"}}}
        calls: dict[str, Callable[[int], httpx.Response]] = {
            "Save a placement": lambda _: client.put("/placements/home", json=PLACEMENT),
            "Start or read an experiment": lambda _: client.put("/experiments/e", json=design),
            "Search": lambda n: client.get("/search", params={"q": "ba do ne"[: n + 2]}),
            "Hide an item": lambda n: client.patch(f"/items/{n}", json={"hidden": True}),
            "Post 1,000 purchases": lambda n: client.post("/events", json=purchases(n)),
            "The overview": lambda _: client.get("/overview"),
            "Fields and their values": lambda _: client.get("/fields"),
            "A report": lambda _: client.get("/reports"),
            "List the versions": lambda _: client.get("/models"),
            "Export a person": lambda n: client.post("/users/export", json={"user_id": n + 1}),
            "Erase a person": lambda n: client.post("/users/forget", json={"user_ids": [n + 1]}),
        }
        for feature, call in calls.items():
            shop.clock(feature, "HTTP", call, 7)

        def retrain(_: int) -> None:
            job = client.post("/retrain").json()
            while job["status"] in ("queued", "running"):
                time.sleep(0.1)
                job = client.get(f"/jobs/{job['job_id']}").json()
            assert job["status"] == "succeeded", job

        with running(*EASERVE, "worker", "--home", shop.home, core="0,1"):
            time.sleep(3)  # until it has started
            shop.clock("Retrain", "HTTP", retrain, 1)
        shop.clock("Roll back", "HTTP", lambda _: client.post("/models/rollback"), 1)


def shown(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{1000 * seconds:.0f} ms" if seconds >= 0.01 else f"{1000 * seconds:.2g} ms"


def main() -> None:
    args, cells = arguments(__doc__, ("small", "100k")), defaultdict(lambda: defaultdict(list))
    for name in args.only:
        shop = Shop(args, name)
        for interface in (by_command, by_python, by_http):
            interface(shop)
        for (feature, interface), seconds in shop.seconds.items():
            cells[feature][interface].append(shown(seconds))
    header("Feature", *INTERFACES)
    for feature, times in cells.items():
        row(feature, *(" / ".join(times[interface]) for interface in INTERFACES))


if __name__ == "__main__":
    main()
