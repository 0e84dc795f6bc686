"""What the second stage costs: for a request, and in training."""

import shutil
import subprocess
import threading
import time
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

import easerve
from benchmarks.generated import interactions_file
from benchmarks.harness import EASERVE, arguments, header, row
from easerve.activity.rule import histories_from


def train(source: Path, home: Path) -> list[str]:
    """The seconds and the peak memory of the whole run, and of the stage that learns the trees."""
    shutil.rmtree(home, ignore_errors=True)
    words, sizes, start = [*EASERVE, "train", source, "--home", home], [], time.perf_counter()
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:

        def watch() -> None:
            with suppress(psutil.Error):
                while process.poll() is None:
                    sizes.append(
                        (time.perf_counter(), psutil.Process(process.pid).memory_info().rss)
                    )
                    time.sleep(0.05)

        threading.Thread(target=watch).start()
        lines = [(time.perf_counter(), line) for line in process.stderr]
    stages = [
        (end - float(line.split()[-2]), end) for end, line in lines if line.startswith("Judging")
    ]
    own = [size for moment, size in sizes if any(first <= moment <= last for first, last in stages)]
    return [
        f"{time.perf_counter() - start:.0f} s, {max(size for _, size in sizes) / 1e9:.2f} GB",
        f"{sum(last - first for first, last in stages):.0f} s, {max(own) / 1e9:.2f} GB",
    ]


def microseconds(home: Path) -> list[str]:
    """For one stored user's list of ten, through the pipeline."""
    model = easerve.load(home)
    model.warm_up()
    log = model.version.log
    users = np.random.default_rng(0).integers(len(log), size=3000)
    histories = [histories_from(log.take(user)) for user in users[:, None]]
    pipelines, figures = model.pipelines, []
    for pipeline in (
        replace(pipelines["discover"], second_stage=None),
        pipelines["discover"],
        pipelines["next"],
    ):
        pipeline.run(histories[0], 10)
        start = time.perf_counter()
        for history in histories:
            pipeline.run(history, 10)
        figures.append(f"{(time.perf_counter() - start) / len(users) * 1e6:.0f}")
    return [", ".join(model.manifest.second_stage) or "none", *figures]


def measure(args: Namespace, name: str, source: Path) -> None:
    home = args.scratch / f"second-stage-{name}"
    costs = train(source, home)
    stored = sum(
        path.stat().st_size
        for name in ("facts", "trees-*")
        for path in home.glob(f"models/*/{name}/*")
    )
    row(name, *costs, f"{stored / 1e6:.1f}", *microseconds(home))


if __name__ == "__main__":
    args = arguments(__doc__, ("public", "million"))
    header(
        "Data",
        "Training",
        "Of that, the second stage",
        "MB stored",
        "Trees for",
        "µs: S alone",
        "discover",
        "next",
    )
    if "public" in args.only:
        measure(args, "ta-feng", args.data / "ta-feng/train.parquet")
    if "million" in args.only:
        measure(args, "million", interactions_file("1m", args.scratch))
