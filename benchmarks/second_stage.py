"""What the second stage costs: for a request, and in training."""

import shutil
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

import easerve
from benchmarks.generated import interactions_file
from benchmarks.harness import EASERVE, arguments, header, row, timed
from easerve.activity.rule import histories_from


def train(source: Path, home: Path, *options: str) -> str:
    shutil.rmtree(home, ignore_errors=True)
    cost = timed(*EASERVE, "train", source, "--home", home, *options)
    return f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB"


def microseconds(home: Path) -> list[str]:
    """For one stored user's list of ten, through the pipeline."""
    model = easerve.load(home)
    model.warm_up()
    log = model.version.log
    users = np.random.default_rng(0).integers(len(log), size=3000)
    histories = [histories_from(log.span(slice(user, user + 1))) for user in users]
    pipelines, figures = model.pipelines, []
    for pipeline in (
        replace(pipelines["discover"], second_stage=None),
        pipelines["discover"],
        pipelines["next"],
    ):
        start = time.perf_counter()
        for history in histories:
            pipeline.run(history, 10)
        figures.append(f"{(time.perf_counter() - start) / len(users) * 1e6:.0f}")
    return [", ".join(model.manifest.second_stage) or "none", *figures]


def measure(args: Namespace, name: str, source: Path) -> None:
    home = args.scratch / f"second-stage-{name}"
    without = train(source, home, "--no-second-stage")
    row(name, without, train(source, home), *microseconds(home))


if __name__ == "__main__":
    args = arguments(__doc__, ("public", "million"))
    header("Data", "Training without", "With", "Trees for", "µs: S alone", "discover", "next")
    if "public" in args.only:
        measure(args, "ta-feng", args.data / "ta-feng/train.parquet")
    if "million" in args.only:
        measure(args, "million", interactions_file("1m", args.scratch))
