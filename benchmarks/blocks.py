"""The blocks solver: beside SANSA and the exact solver, within a memory limit, and at scale."""

import shutil
import subprocess
import time
from argparse import Namespace

import numpy as np
from scipy import sparse

import easerve
from benchmarks.generated import interactions_file
from benchmarks.harness import EASERVE, HERE, arguments, header, load, row, service, settings, timed
from benchmarks.int16 import L2
from benchmarks.others import likes
from benchmarks.public import accuracy, fixed_split
from benchmarks.serving import requests
from easerve.registry.registry import Registry
from easerve.settings import Settings
from trainer.evaluate.report import report_on
from trainer.models.kinds import KINDS
from trainer.recipe import Solving
from trainer.tune.training import tune_and_fit


def ease(split, l2: float, solver: str):
    return tune_and_fit(
        KINDS["ease"], split.train, {"l2": l2, "min_users": 1}, Solving(solver=solver)
    )


def sansa(args: Namespace) -> None:
    split = fixed_split(args.data / "gowalla")
    ease(fixed_split(args.data / "lastfm"), 80, "blocks")  # compiles
    header("gowalla", "Seconds to fit", "Recall@20")
    start = time.perf_counter()
    scorer = ease(split, 80, "blocks").scorer
    seconds = time.perf_counter() - start
    row("easerve", f"{seconds:.1f}", f"{accuracy(scorer, split, 'recall@20')[0]:.4f}")
    matrix, out = args.scratch / "gowalla.npz", args.scratch / "sansa.npy"
    sparse.save_npz(matrix, likes(split.train))
    for density in (2e-4, 1e-3):
        command = [
            args.peers / "bin/python",
            HERE / "peers/sparse_fit.py",
            matrix,
            80,
            density,
            out,
        ]
        output = subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL)
        recall = report_on(np.load(out)[split.users], split, ["recall@20"]).accuracy["recall@20"]
        row(f"SANSA, density {density}", f"{float(output.split()[-1]):.1f}", f"{recall.mean:.4f}")


def loss(args: Namespace) -> None:
    """Against the exact solver's figures from `benchmarks.int16`, for the same l2."""
    header("Data", "NDCG@20 with blocks")
    for name, l2 in L2.items():
        split = fixed_split(args.data / name)
        row(name, f"{accuracy(ease(split, l2, 'blocks').scorer, split, 'ndcg@20')[0]:.5f}")


def memory(args: Namespace) -> None:
    home = args.scratch / "memory"
    header("--memory", "Peak GB, tuning included", "Solver")
    for limit in ("1GB", "2GB", "4GB"):
        source = args.data / "gowalla/train.parquet"
        cost = timed(*EASERVE, "train", source, "--home", home, "--memory", limit)
        row(limit, f"{cost.gigabytes:.2f}", Registry(Settings(home=home)).load().manifest.solver)
        shutil.rmtree(home)


def scale(args: Namespace) -> None:
    header("Items", "Pairs", "Seconds", "Peak GB", "Model GB", "Load s", "Requests/s", "p99 ms")
    for name in ("100k", "300k", "1m"):
        home, source = args.scratch / f"scale-{name}", interactions_file(name, args.scratch)
        shutil.rmtree(home, ignore_errors=True)
        cost = timed(*EASERVE, "train", source, "--home", home, "--model=ease", *settings(l2=80))
        size = sum(path.stat().st_size for path in home.rglob("*"))
        start = time.perf_counter()
        model = easerve.load(home)
        model.warm_up()
        loading = time.perf_counter() - start
        bodies = requests(model, 40_000)
        with service(home) as base:
            rate, _, p99 = load(base + "/recommend", bodies)
        counts = (f"{model.manifest.counts[key]:,}" for key in ("items", "interactions"))
        figures = cost.seconds, cost.gigabytes, size / 1e9, loading
        row(*counts, *(f"{figure:.2f}" for figure in figures), f"{rate:,.0f}", f"{p99:.1f}")


if __name__ == "__main__":
    parts = {"sansa": sansa, "loss": loss, "memory": memory, "scale": scale}
    args = arguments(__doc__, tuple(parts))
    for part in args.only:
        parts[part](args)
