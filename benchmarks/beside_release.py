"""This checkout beside another, in one run: accuracy, serving rates, edits and reading."""

import shutil
import time
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import psutil
import pyarrow.parquet as pq

import easerve
from benchmarks.generated import SHAPES, interactions_file, items_file
from benchmarks.harness import (
    EASERVE,
    HERE,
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
from benchmarks.reading import ROWS, orders_file
from benchmarks.serving import requests
from benchmarks.storefront import OPTIONS, WITH_KEY

SETS = ("movielens-1m", "online-retail", "amazon-beauty", "amazon-sports", "citeulike-a")
ROUNDS = 5


def sides(args: Namespace) -> dict[str, Path]:
    return {"then": args.other, "now": HERE.parent}


def run(code: Path, *words: object):
    return timed("env", "-C", code, *EASERVE, *words)  # Python looks in the working folder first


def ndcg(lists: Path, test: Path) -> float:
    """Of `easerve recommend`'s file, over the users that it has."""
    held_out: dict[str, set[str]] = {}
    for user, item in zip(
        *pq.read_table(test, columns=["user_id", "item_id"]).to_pydict().values(), strict=True
    ):
        held_out.setdefault(str(user), set()).add(str(item))
    gains, found = 1 / np.log2(np.arange(2, 12)), {}
    for user, item, rank, *_ in zip(*pq.read_table(lists).to_pydict().values(), strict=True):
        if user in held_out:
            found[user] = found.get(user, 0) + gains[rank - 1] * (item in held_out[user])
    return float(np.mean([gain / gains[: len(held_out[u])].sum() for u, gain in found.items()]))


def accuracy(args: Namespace) -> None:
    header("Data", "NDCG@10 then", "now", "Ratio", "Seconds then", "now", "GB then", "now")
    for name in args.sets or SETS:
        folder, figures, costs = args.data / name, [], []
        items = ["--items", folder / "items.parquet"] * (folder / "items.parquet").exists()
        for side, code in sides(args).items():
            home, out = args.scratch / f"{side}-{name}", args.scratch / "lists.parquet"
            shutil.rmtree(home, ignore_errors=True)
            costs.append(run(code, "train", folder / "train.parquet", *items, "--home", home))
            run(code, "recommend", folder / "train.parquet", "--home", home, "--out", out)
            figures.append(ndcg(out, folder / "test.parquet"))
        row(
            name,
            *(f"{f:.4f}" for f in figures),
            f"{figures[1] / figures[0]:.3f}",
            *(f"{c.seconds:.0f}" for c in costs),
            *(f"{c.gigabytes:.2f}" for c in costs),
        )


def million(args: Namespace) -> None:
    header("A million generated items", "Seconds", "Peak GB")
    for side, code in sides(args).items():
        shutil.rmtree(home := args.scratch / f"{side}-million", ignore_errors=True)
        cost = run(code, "train", interactions_file("1m", args.scratch), "--home", home)
        row(side, f"{cost.seconds:.0f}", f"{cost.gigabytes:.2f}")


def homes(args: Namespace, shape: str) -> dict[str, Path]:
    files = (
        interactions_file(shape, args.scratch),
        "--items",
        items_file(SHAPES[shape].items, args.scratch),
    )
    found = {side: args.scratch / f"{side}-{shape}" for side in sides(args)}
    for side, code in sides(args).items():
        shutil.rmtree(found[side], ignore_errors=True)
        run(code, "train", *files, "--home", found[side], "--model=ease", *settings(l2=200))
    return found


def serving(args: Namespace) -> None:
    """The two take turns, and each round sends requests that neither has cached."""
    trained = homes(args, "ml-20m")
    plain = requests(easerve.load(trained["now"]), 20_000)
    cases = {
        name: [body | options for body in plain]
        for name, options in OPTIONS.items()
        if not options.keys() & {"intent", "variety"}
    }
    cases["user_id"] = [{"user_id": user} for user in range(20_000)]
    cases["Cache hits"] = plain[:500]
    header("Request", "Requests/s then", "now", "Ratio")
    with ExitStack() as stack:
        urls = [
            stack.enter_context(
                service(trained[side], code, redis_url=stack.enter_context(redis()))
            )
            for side, code in sides(args).items()
        ]
        for name, bodies in cases.items():
            rates: list[list[float]] = [[], []]
            for turn in range(ROUNDS):
                fresh = [body | {"exclude_items": [turn]} for body in bodies]
                for url, own in zip(urls, rates, strict=True):
                    own.append(load(url + "/recommend", fresh, WITH_KEY, seconds=2).rate)
            then, now = map(median, rates)
            row(name, f"{then:,.0f}", f"{now:,.0f}", f"{now / then:.2f}")


def edits(args: Namespace) -> None:
    header(
        "100,000 items", "PATCH ms", "Sync of all, s", "PATCH ms after it", "Adding one: ms", "MB"
    )
    trained, count = homes(args, "100k"), SHAPES["100k"].items
    title = pq.read_table(items_file(count, args.scratch))["title"][0].as_py()
    for side, code in sides(args).items():
        with (
            service(trained[side], code) as url,
            httpx.Client(base_url=url, headers={"X-API-Key": KEY}, timeout=60) as client,
        ):

            def patches(changes: list[list[dict[str, object]]]) -> list[float]:
                moments = [time.perf_counter()]
                for items in changes:
                    client.patch("/items", json={"items": items}).raise_for_status()
                    moments.append(time.perf_counter())
                return np.diff(moments).tolist()

            singles = [[{"item_id": n, "fields": {"price": n, "stock": n}}] for n in range(9)]
            before = median(patches(singles))
            batches = np.arange(count).reshape(-1, 1000).tolist()
            sync = sum(
                patches(
                    [
                        [{"item_id": n, "fields": {"price": 5, "stock": 3}} for n in b]
                        for b in batches
                    ]
                )
            )
            after = median(patches(singles))
            (server,) = (p for p in psutil.Process().children() if "serve" in p.cmdline())
            size = server.memory_info().rss
            adding = median(
                patches([[{"item_id": f"new{n}", "fields": {"title": title}}] for n in range(9)])
            )
            grown = (server.memory_info().rss - size) / 1e6
        row(side, *(f"{x:.1f}" for x in (1000 * before, sync, 1000 * after, 1000 * adding, grown)))
    cost = run(
        HERE.parent, "items", "load", items_file(count, args.scratch), "--home", trained["now"]
    )
    print(f"\n`easerve items load`: {cost.seconds:.1f} s")


def reading(args: Namespace) -> None:
    header("10 million rows", "Seconds", "Peak GB")
    path = orders_file(ROWS["10m"], args.scratch)
    costs = [[run(code, "check", path) for code in sides(args).values()] for _ in range(ROUNDS)]
    for side, own in zip(sides(args), zip(*costs, strict=True), strict=True):
        row(side, *(f"{median(figures):.2f}" for figures in zip(*own, strict=True)))


if __name__ == "__main__":
    parts = {
        "accuracy": accuracy,
        "million": million,
        "serving": serving,
        "edits": edits,
        "reading": reading,
    }
    args = arguments(__doc__, tuple(parts))
    for part in args.only:
        parts[part](args)
