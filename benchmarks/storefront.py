"""Each request option beside the plain request, and events, at 21,000 items with Redis on."""

import shutil
import time

import httpx
import numpy as np

from benchmarks.generated import SHAPES, interactions_file, items_file
from benchmarks.harness import (
    EASERVE,
    KEY,
    arguments,
    header,
    load,
    redis,
    row,
    service,
    settings,
    timed,
)
from benchmarks.serving import requests
from easerve import load as load_model

WITH_KEY = f"X-API-Key: {KEY}"
OPTIONS = {
    "Plain": {},
    "A filter, a boost and explain": {
        "filter": "price < 60",
        "boosts": [{"filter": "brand = 'brand-1'", "factor": 1.5}],
        "explain": True,
    },
    "fields": {"fields": ["title", "price"]},
    "max_per": {"max_per": {"brand": 1}},
    "100 candidates": {"candidates": list(range(100))},
    "variety": {"variety": 0.5},
    "similar": {"intent": "similar"},
    "limit 500": {"limit": 500},
}


def events_a_second(base: str, batches: int = 60) -> float:
    """From one client, in batches of 1,000."""
    random = np.random.default_rng(0)
    bodies = [
        {
            "events": [
                {"user_id": u, "item_id": i}
                for u, i in random.integers(20_000, size=(1000, 2)).tolist()
            ]
        }
        for _ in range(batches)
    ]
    with httpx.Client(base_url=base, headers={"X-API-Key": KEY}) as client:
        start = time.perf_counter()
        for body in bodies:
            client.post("/events", json=body).raise_for_status()
    return 1000 * batches / (time.perf_counter() - start)


def placement_ratio(base: str, plain: list[dict[str, object]], saved: dict[str, object]) -> float:
    """The two take turns, and each round sends requests that are not cached."""
    rates: list[list[float]] = [[], []]
    for turn in range(7):
        for options, own in zip((saved, {"placement": "home"}), rates, strict=True):
            bodies = [body | options | {"exclude_items": [turn]} for body in plain[:8000]]
            own.append(load(base + "/recommend", bodies, WITH_KEY, seconds=2).rate)
    return float(np.median(rates[1]) / np.median(rates[0]))


def main() -> None:
    args, shape = arguments(__doc__), SHAPES["ml-20m"]
    trained, home = args.scratch / "storefront", args.scratch / "storefront-copy"
    if not trained.exists():
        files = (
            interactions_file("ml-20m", args.scratch),
            "--items",
            items_file(shape.items, args.scratch),
        )
        timed(*EASERVE, "train", *files, "--home", trained, "--model=ease", *settings(l2=200))
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(trained, home)
    model = load_model(home)
    plain = requests(model, 30_000)
    cases = {name: [body | options for body in plain] for name, options in OPTIONS.items()}
    saved = OPTIONS["A filter, a boost and explain"] | OPTIONS["max_per"] | OPTIONS["fields"]
    del saved["explain"]
    cases["A filter, a boost, max_per and fields"] = [body | saved for body in plain]
    cases["user_id"] = [{"user_id": user} for user in range(30_000)]
    cases["A history of 1,000"] = requests(model, 3000, 1000)
    header("Request", "Requests/s", "Of the plain rate", "p99 ms")
    with redis() as url, service(home, redis_url=url) as base:
        rates = []
        httpx.put(
            base + "/placements/home", json=saved, headers={"X-API-Key": KEY}
        ).raise_for_status()
        load(base + "/recommend", [body | {"limit": 9} for body in plain], seconds=1)  # warms up
        for name, bodies in cases.items():
            rate, _, p99 = load(base + "/recommend", bodies, WITH_KEY, seconds=4)
            rates.append(rate)
            row(name, f"{rate:,.0f}", f"{rate / rates[0]:.0%}", f"{p99:.1f}")
        print(f"\nA placement: {placement_ratio(base, plain, saved):.0%} of the same options' rate")
        print(f"Events a second: {events_a_second(base):,.0f}")


if __name__ == "__main__":
    main()
