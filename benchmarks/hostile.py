"""A service of our own, on loopback, while callers without the key do all that they may."""

import asyncio
import json
import multiprocessing
import random
import shutil
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from urllib.parse import urlencode

import httpx
import numpy as np
import psutil

import easerve
from benchmarks.generated import interactions_file, items_file
from benchmarks.harness import EASERVE, KEY, arguments, header, row, service, settings, timed
from benchmarks.serving import requests

ITEMS, SECONDS, CONNECTIONS = 100_000, 50, 24
WITH_KEY = {"X-API-Key": KEY}


def _ids(number: int) -> list[int]:
    return random.sample(range(ITEMS), number)


def _filter(terms: int) -> str:
    return " or ".join(f"title>'{random.randrange(999)}'" for _ in range(terms))


# Each kind of costly request, by a size. Those past the limit must be refused quickly.
KINDS: dict[str, tuple[Callable[[int], object], tuple[int, ...]]] = {
    "filter": (lambda n: {"filter": _filter(n)}, (2, 10, 14, 18, 20, 22, 30, 130)),
    "equalities": (lambda n: {"filter": _filter(n).replace(">", "=")}, (5, 14, 18, 20, 22)),
    "boosts": (lambda n: {"boosts": [{"filter": _filter(1), "factor": 2}] * n}, (1, 5, 8, 10)),
    "long lists in boosts": (
        lambda n: {
            "boosts": [{"filter": f"price in ({','.join(map(str, _ids(300)))})", "factor": 2}] * n
        },
        (1, 2, 3, 4, 10),
    ),
    "history, explained": (
        lambda n: {"history": _ids(1000), "limit": n, "offset": 1000, "explain": True},
        (10, 500),
    ),
    "max_per": (
        lambda n: {
            "history": _ids(1000),
            "limit": 500,
            "offset": 1000,
            "max_per": dict.fromkeys(random.sample(["brand", "title", "price", "item_id"], n), 1),
        },
        (1, 2, 4),
    ),
    "candidates": (
        lambda n: {
            "history": _ids(1000),
            "candidates": _ids(n),
            "exclude_items": _ids(n),
            "limit": 500,
        },
        (10_000,),
    ),
    "unknown keys": (lambda n: dict.fromkeys(_ids(n), 0), (190, 30_000, 90_000)),
    "bad entries": (
        lambda n: {"history": [{"a": 0, "b": 0, "c": 0}] * n, "candidates": [[]] * 9999},
        (1000,),
    ),
    "search": (lambda n: "/search?" + urlencode({"q": " ".join("aeioubdz"[-n:])}), (1, 8)),
    "URL": (
        lambda n: "/recommend?" + urlencode({"history": _ids(1000), "candidates": _ids(n)}, True),
        (900,),
    ),
}


def _as_request(body: object) -> dict[str, object]:
    if isinstance(body, str):
        return {"method": "GET", "url": body}
    return {
        "method": "POST",
        "url": "/recommend",
        "content": json.dumps(body, separators=(",", ":")),
    }


def _attack(url: str, token: str) -> None:
    async def ask(client: httpx.AsyncClient) -> None:
        while True:
            make, sizes = random.choice(list(KINDS.values()))
            with suppress(httpx.HTTPError):
                statuses[
                    (await client.request(**_as_request(make(random.choice(sizes))))).status_code
                ] += 1

    async def post(client: httpx.AsyncClient) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        while True:
            events = [{"user_id": "eve", "item_id": item} for item in _ids(50)]
            await client.post("/events", json={"events": events}, headers=headers)
            await client.post("/recommend", json={"user_id": "eve"}, headers=headers)

    async def run() -> None:
        transport = httpx.AsyncHTTPTransport(local_address="127.0.0.2")
        other = httpx.AsyncHTTPTransport(local_address="127.0.0.3")
        async with (
            httpx.AsyncClient(base_url=url, transport=transport) as keyless,
            httpx.AsyncClient(base_url=url, transport=other) as holder,
        ):
            with suppress(TimeoutError):
                async with asyncio.timeout(SECONDS):
                    await asyncio.gather(
                        *(ask(keyless) for _ in range(CONNECTIONS)),
                        *(post(holder) for _ in range(4)),
                    )

    statuses: Counter[int] = Counter()
    psutil.Process().cpu_affinity([1])
    psutil.Process().nice(19)  # the other caller's clock shares this core
    asyncio.run(run())
    print("The costly requests got:", dict(statuses))


def drill(args: Namespace) -> None:
    home, options = (
        args.scratch / "hostile",
        {"public_fields": "title,brand,price", "cache_megabytes": "8"},
    )
    shutil.rmtree(home, ignore_errors=True)
    files = interactions_file("100k", args.scratch), "--items", items_file(ITEMS, args.scratch)
    timed(*EASERVE, "train", *files, "--home", home, "--model=ease", *settings(l2=200))
    bodies = iter(requests(easerve.load(home), 30_000))
    header("Request", "The slowest size, ms", "Statuses")
    with service(home, **options) as url, httpx.Client(base_url=url) as client:
        for name, (make, sizes) in KINDS.items():
            slowest, statuses = 0.0, []
            for size in sizes:
                answers = [
                    time.sleep(0.2) or client.request(**_as_request(make(size))) for _ in range(3)
                ]
                slowest = max(slowest, *(answer.elapsed.total_seconds() for answer in answers))
                statuses.append(answers[0].status_code)
            row(name, f"{1000 * slowest:.0f}", statuses)
    header("Rate limit", "Caller", "p50 ms", "p99 ms", "Private MB, each 10 s")
    for limit in ("3000", "off"):
        with (
            service(home, rate_limit=limit, **options) as url,
            httpx.Client(base_url=url) as client,
        ):
            token = client.post("/tokens", json={"user_id": "eve"}, headers=WITH_KEY).json()[
                "token"
            ]
            (server,) = (p for p in psutil.Process().children() if "serve" in p.cmdline())
            attack = multiprocessing.get_context("spawn").Process(target=_attack, args=(url, token))
            attack.start()
            waits, sizes, start = ([], []), {}, time.monotonic()
            for n in count():
                if (elapsed := time.monotonic() - start) > SECONDS:
                    break
                body = next(bodies) | ({"user_id": n, "max_per": {"brand": 2}} if n % 2 else {})
                answer = client.post("/recommend", json=body, headers=WITH_KEY if n % 2 else {})
                waits[n % 2].append(1000 * answer.raise_for_status().elapsed.total_seconds())
                memory = server.memory_info()
                sizes[elapsed // 10] = f"{(memory.rss - memory.shared) / 1e6:.0f}"
                time.sleep(0.01)
            attack.join()
        for caller, own in zip(("No key", "Key, user_id, max_per"), waits, strict=True):
            row(
                limit,
                caller,
                *(f"{x:.1f}" for x in np.percentile(own, [50, 99])),
                " ".join(sizes.values()),
            )


def steering(args: Namespace) -> None:
    """Twenty tokens each post all that is kept of them, for the items just outside the top ten."""
    source, first = args.data / "raw/online-retail/online_retail.csv.gz", args.scratch / "steering"
    shutil.rmtree(first, ignore_errors=True)
    fixed = settings(l2=200, trend=1)
    timed(*EASERVE, "train", source, "--home", first, *fixed, "--time-budget=0.001")

    def popular(home: object) -> list[str]:
        return [item["item_id"] for item in easerve.load(home).recommend(limit=60)["items"]]

    before = popular(first)
    header("Items pushed", "Of the top ten, changed")
    for pushed in (2, 10, 50):
        home = shutil.copytree(first, args.scratch / f"steering-{time.time()}")
        with service(home) as url, httpx.Client(base_url=url) as client:
            for user in (f"eve{n}" for n in range(20)):
                token = client.post("/tokens", json={"user_id": user}, headers=WITH_KEY).json()[
                    "token"
                ]
                for batch in range(20):
                    events = [
                        {
                            "user_id": user,
                            "item_id": before[10 + n % pushed],
                            "event_id": 50 * batch + n,
                        }
                        for n in range(50)
                    ]
                    client.post(
                        "/events",
                        json={"events": events},
                        headers={"Authorization": f"Bearer {token}"},
                    ).raise_for_status()
        timed(*EASERVE, "train", source, "--home", home, *fixed, "--time-budget=0.001")
        row(pushed, len(set(popular(home)[:10]) - set(before[:10])))
        shutil.rmtree(home)


if __name__ == "__main__":
    parts = {"drill": drill, "steering": steering}
    args = arguments(__doc__, tuple(parts))
    for part in args.only:
        parts[part](args)
