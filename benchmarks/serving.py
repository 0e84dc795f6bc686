"""Requests a second on one core, beside plain FastAPI + NumPy, an empty route and Recotem."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import easerve
from benchmarks import recotem
from benchmarks.generated import interactions_file
from benchmarks.harness import (
    EASERVE,
    HERE,
    arguments,
    free_port,
    header,
    load,
    redis,
    row,
    running,
    service,
    settings,
    timed,
    wait_for,
)
from easerve.model import Model
from easerve.registry.registry import Registry
from easerve.settings import Settings


def requests(model: Model, count: int = 100_000, length: int = 30) -> list[dict[str, object]]:
    """Distinct histories, drawn by popularity. There are more than any run sends."""
    random, catalogue = np.random.default_rng(0), model.catalogue
    chances = model.popularity.astype(float)
    draws = random.choice(len(catalogue), (count, 2 * length), p=chances / chances.sum())
    return [
        {"history": [catalogue.ids[item] for item in list(dict.fromkeys(draw))[:length]]}
        for draw in draws.tolist()
    ]


def trained(source: Path, home: Path) -> Model:
    if Registry(Settings(home=home)).current() is None:
        fixed = settings(l2=200, min_users=1)
        timed(*EASERVE, "train", source, "--home", home, "--model=ease", "--solver=exact", *fixed)
    return easerve.load(home)


@contextmanager
def plain(model: Model, scratch: Path) -> Iterator[str]:
    weights, port = model.scorer, free_port()
    matrix, ids = scratch / "plain.npy", scratch / "plain.json"
    every = np.arange(len(model.catalogue), dtype=np.int32)
    np.save(matrix, weights.between(every, every))
    ids.write_text(json.dumps(model.catalogue.ids))
    with running(sys.executable, HERE / "peers/plain.py", matrix, ids, port, core=0):
        base = wait_for(f"http://127.0.0.1:{port}", "/openapi.json")
        matrix.unlink()
        yield base


def main() -> None:
    args = arguments(__doc__, ("plain", "recotem"))
    sources = {
        "movielens-1m": args.data / "movielens-1m/train.parquet",
        "ml-20m": interactions_file("ml-20m", args.scratch),
    }
    header("Items", "Server", "Requests/s", "p50 ms", "p99 ms")
    for name, source in sources.items():
        model = trained(source, args.scratch / name)
        bodies, results = requests(model), {}
        with redis() as url, service(args.scratch / name, redis_url=url) as base:
            load(base + "/recommend", bodies[:-20_000:-1], seconds=1)  # warms up
            results["easerve, every request a miss"] = load(base + "/recommend", bodies)
            results["easerve, every request a hit"] = load(base + "/recommend", bodies[:500])
        if "plain" in args.only:
            with plain(model, args.scratch) as base:
                load(base + "/recommend", bodies, seconds=1)  # warms up
                results["Plain FastAPI + NumPy"] = load(base + "/recommend", bodies)
                results["An empty FastAPI route"] = load(base + "/empty", bodies)
        if "recotem" in args.only and name != "ml-20m":  # there one trial takes over 15 minutes
            folder = args.scratch / f"recotem-{name}"
            if not (folder / "bench.recotem").exists():
                recotem.train(args.recotem, source, folder, n_trials=1)
            with recotem.serving(args.recotem, folder) as url:
                seeds = [{"seed_items": body["history"], "limit": 10} for body in bodies[:2000]]
                results["Recotem"] = load(url, seeds, seconds=15)
        for server, (rate, p50, p99) in results.items():
            row(f"{len(model.catalogue):,}", server, f"{rate:,.0f}", f"{p50:.1f}", f"{p99:.1f}")


if __name__ == "__main__":
    main()
