"""Experiments' error rates on generated shops, the rate of impressions, and a report's time."""

import shutil
import threading
import time
from argparse import Namespace
from collections import Counter
from contextlib import nullcontext

import httpx
import numpy as np

from benchmarks.harness import EASERVE, KEY, arguments, header, load, row, service, timed
from easerve.clock import DAY
from easerve.results.lines import Posted
from easerve.results.verdict import verdict_of
from easerve.settings import Settings
from easerve.state.counts import IMPRESSIONS, add_counts
from easerve.state.database import Database
from easerve.state.events import Event, Events
from tests.servers import Postgres

DAYS, A_DAY, BUYS = 60, 1000, 0.03  # new visitors, and the chance that one buys


def looks(random: np.random.Generator, daily: int, more_buyers: float = 1, dearer: float = 1):
    """Each day's verdict. Buyers order over the following days, and one in 500 is a wholesaler."""
    users, arms = daily * DAYS // 2, {}
    for arm, buys, scale in (("a", BUYS, 1), ("b", BUYS * more_buyers, dearer)):
        buyers = np.flatnonzero(random.random(users) < buys)
        owners = np.repeat(buyers, random.geometric(0.75, len(buyers)))
        values = scale * random.lognormal(3.5, 1, len(owners))
        values *= np.where(random.random(users) < 0.002, 100, 1)[owners]
        arms[arm] = owners, owners * DAYS / users + random.exponential(2, len(owners)), values
    for day in range(1, DAYS + 1):
        count = users * day // DAYS
        spent = {a: np.bincount(o[t < day], v[t < day], count) for a, (o, t, v) in arms.items()}
        yield 2 * count, verdict_of(spent, {"a": 1, "b": 1}, day)


def experiments(_: Namespace) -> None:
    random = np.random.default_rng(0)
    wrong = sum(any(v.winner for _, v in looks(random, A_DAY)) for _ in range(1000))
    print(f"Equal arms: {wrong} of 1,000 ever name a winner.")
    header("A lift of 20%", "Found in 60 days", "Median visitors", "Always covered", "Wrong winner")
    for name, lift in (("More buyers", {"more_buyers": 1.2}), ("Larger orders", {"dearer": 1.2})):
        needed, covered, wrong = [], 0, 0
        for _ in range(100):
            seen = list(looks(random, 4 * A_DAY, **lift))
            needed.append(next((count for count, v in seen if v.winner == "b"), np.inf))
            wrong += any(v.winner == "a" for _, v in seen)
            truths = [
                (v.lift, 0.2 if v.lift.best == "b" else 1 / 1.2 - 1) for _, v in seen if v.lift
            ]
            covered += all(
                (one.low or -1) <= truth <= (one.high or np.inf) for one, truth in truths
            )
        row(
            name,
            f"{np.isfinite(needed).mean():.0%}",
            f"{np.median(needed):,.0f}",
            f"{covered}%",
            f"{wrong}%",
        )


def impressions(args: Namespace) -> None:
    shutil.rmtree(home := args.scratch / "impressions", ignore_errors=True)
    timed(
        *EASERVE,
        "train",
        args.data / "movielens-1m/train.parquet",
        "--model=ease",
        "--set=l2=500",
        "--home",
        home,
    )
    with service(home, visitors="true") as base, httpx.Client(base_url=base) as client:
        client.put("/placements/home", json={}, headers={"X-API-Key": KEY})
        visitor, waits, done = client.post("/visitors").json(), [], threading.Event()
        shown = {"user_id": visitor["user_id"], "event": "impression", "placement": "home"}
        bodies = [
            {"events": [shown | {"item_id": n, "event_id": f"{post}-{n}"} for n in range(10)]}
            for post in range(30_000)
        ]

        def ask() -> None:
            while not done.wait(0.01):
                start = time.perf_counter()
                client.post("/recommend", json={"history": [len(waits), 1, 260]})
                waits.append(1000 * (time.perf_counter() - start))

        (asking := threading.Thread(target=ask)).start()
        rate = load(
            base + "/events", bodies, f"Authorization: Bearer {visitor['token']}", seconds=6
        ).rate
        done.set()
        asking.join()
        counted = client.get("/reports", headers={"X-API-Key": KEY}).json()["shop"]["impressions"]
    print(f"{10 * rate:,.0f} impressions a second, {counted:,} counted.")
    print(f"Recommendations meanwhile: p99 {np.quantile(waits, 0.99):.1f} ms")


def _fill(database: Database) -> None:
    """A year of 10 placements and 20,000 items: 9M impressions, 800k clicks, 200k order lines."""
    random, now, store = np.random.default_rng(0), time.time(), Events(database, 999)
    for batch in range(200):
        events, sales, counts = [], [], Counter()
        for visit in range(1000):
            key, moment = random.bytes(16), now - (200 - batch - visit / 1000) * 1.8 * DAY
            for n, item in enumerate(random.integers(20_000, size=4).astype(str).tolist()):
                events.append(
                    Event(
                        key, n, item, "click", moment, moment, False, True, False, f"p{visit % 10}"
                    )
                )
            events.append(Event(key, 9, item, "purchase", moment + 60, now, False, False))
            sales.append(Posted(key, item, key, moment + 60, False, "", 1, 19_990_000))
            counts[int(moment // DAY), IMPRESSIONS, f"p{visit % 10}"] += 45
        store.add(events, sales)
        with database.counting() as connection:
            add_counts(connection, counts)


def report(args: Namespace) -> None:
    header("A report over 10 million events", "Seconds", "Seconds to store them")
    for name, server in (("SQLite", nullcontext), ("PostgreSQL", Postgres)):
        shutil.rmtree(home := args.scratch / "report", ignore_errors=True)
        with server() as running:
            url, start = {"database_url": running.url} if running else {}, time.perf_counter()
            with Database(Settings(home=home, **url)) as database:
                _fill(database)
            filled = time.perf_counter() - start
            with service(home, ready="/health/live", **url) as base:
                answer = httpx.get(base + "/reports", headers={"X-API-Key": KEY}, timeout=60)
        assert answer.json()["shop"]["orders"] == 200_000
        row(name, f"{answer.elapsed.total_seconds():.2f}", f"{filled:.0f}")


if __name__ == "__main__":
    parts = {"experiments": experiments, "impressions": impressions, "report": report}
    args = arguments(__doc__, tuple(parts))
    for part in args.only:
        parts[part](args)
