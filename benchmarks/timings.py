"""Time each feature through the command and Python, on a small and a large input."""

import shutil
import subprocess
import time
from argparse import Namespace
from collections.abc import Callable
from statistics import median

import httpx

import easerve
from benchmarks.generated import interactions_file
from benchmarks.harness import (
    EASERVE,
    HERE,
    arguments,
    free_port,
    header,
    row,
    service,
    settings,
    timed,
    wait_for,
)
from benchmarks.serving import requests
from benchmarks.storefront import items_file
from easerve.activity.rule import histories_from
from trainer.pool import local, ranked


def clocked(action: Callable[[], object], repeats: int = 1) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def start_up(args: Namespace) -> None:
    row("`easerve --help`", f"{median(timed(*EASERVE, '--help').seconds for _ in range(5)):.2f} s")
    home = args.scratch / "first-start"
    shutil.rmtree(home, ignore_errors=True)
    env = (f"EASERVE_HOME={home}", f"NUMBA_CACHE_DIR={home}/kernels")
    for label in ("first start, compiling included", "second start"):
        port, quiet = free_port(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            ["env", *env, *EASERVE, "demo", "--port", str(port)], **quiet
        ) as demo:
            seconds = clocked(lambda p=port: wait_for(f"http://127.0.0.1:{p}", "/health"))
            demo.terminate()
        row(f"`easerve demo`, {label}", f"{seconds:.1f} s")


def commands(args: Namespace) -> None:
    """On the raw movielens-small and online-retail files, which no default was chosen on."""
    raw, home = args.data / "raw", ("--home", args.scratch / "timings")
    films = raw / "movielens-small/ratings.csv", "--items", raw / "movielens-small/movies.csv"
    row(
        "`check`, 542k order lines, gzipped",
        f"{timed(*EASERVE, 'check', raw / 'online-retail/online_retail.csv.gz').seconds:.1f} s",
    )
    for kind in ("ease", "cease", "add-ease", "lrec-sq", "lrec", "auto"):
        cost = timed(*EASERVE, "train", *films, *home, "--force", f"--model={kind}")
        row(f"`train --model {kind}`, tuned, 100k ratings of 9k films", f"{cost.seconds:.1f} s")
    row("`evaluate`, the same", f"{timed(*EASERVE, 'evaluate', *films).seconds:.1f} s")


def scoring(args: Namespace) -> None:
    source, home = args.data / "amazon-beauty/train.parquet", args.scratch / "timings"
    fixed = settings(l2=200, min_users=1)
    timed(*EASERVE, "train", source, "--home", home, "--force", "--model=ease", *fixed)
    out = args.scratch / "lists.parquet"
    whole = timed(*EASERVE, "recommend", source, "--home", home, "--out", out).seconds
    row("`recommend`, 22k users and 12k items, start to file", f"{whole:.1f} s")
    model = easerve.load(home)
    ours = clocked(
        lambda: list(
            ranked(model.pipelines["discover"], histories_from(model.version.log), 10, local)
        ),
        3,
    )
    peer = [
        args.peers / "bin/python",
        HERE / "peers/score.py",
        source,
        "200",
        out.with_suffix(".npy"),
    ]
    theirs = float(subprocess.check_output(peer).split()[-1])
    row(
        "The scoring alone; irspack's on the same model",
        f"{ours:.2f} s; {theirs:.2f} s ({theirs / ours:.1f}x)",
    )


def large(args: Namespace) -> None:
    home = args.scratch / "timings"
    files = interactions_file("100k", args.scratch), "--items", items_file(100_000, args.scratch)
    cost = timed(
        *EASERVE, "train", *files, "--home", home, "--force", "--model=ease", *settings(l2=80)
    )
    row("`train`, fixed parameters, 100k items with titles", f"{cost.seconds:.1f} s")
    row(
        "`easerve.load` and warm-up, that model",
        f"{clocked(lambda: easerve.load(home).warm_up(), 3):.2f} s",
    )
    model = easerve.load(home)
    bodies = iter(requests(model, 1000))
    row(
        "`model.recommend`, 30 items",
        f"{1000 * clocked(lambda: model.recommend(**next(bodies)), 999):.2f} ms",
    )
    with service(home) as base, httpx.Client(base_url=base) as client:
        slowest = max(
            clocked(lambda q=q: client.get("/search", params={"q": q}), 5)
            for q in ("", "a", "mar", "ba do ne")
        )
    row("`GET /search`, 100,000 titles, the slowest of four queries", f"{1000 * slowest:.0f} ms")


if __name__ == "__main__":
    parts = {"start-up": start_up, "commands": commands, "scoring": scoring, "large": large}
    args = arguments(__doc__, tuple(parts))
    header("What", "Time")
    for part in args.only:
        parts[part](args)
