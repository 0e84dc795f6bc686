"""Exact EASE from a Parquet file to a saved matrix, beside irspack and LensKit."""

import shutil
import time

import numpy as np

from benchmarks.generated import interactions_file
from benchmarks.harness import EASERVE, HERE, arguments, header, row, settings, timed
from easerve.registry.registry import Registry
from easerve.settings import Settings

L2 = 200


def sgemm_rate() -> float:
    """Flops a second of a large float32 product on all cores, the best of three."""
    matrix, seconds = np.ones((6144, 6144), np.float32), []
    for _ in range(3):
        start = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - start)
    return 2 * len(matrix) ** 3 / min(seconds)


def main() -> None:
    args = arguments(__doc__, ("irspack", "lenskit"))
    home, saved = args.scratch / "exact-fit", args.scratch / "peer.npy"
    options = ("--home", home, "--model=ease", "--solver=exact", *settings(l2=L2, min_users=1))
    sources = {
        "lastfm": args.data / "lastfm/train.parquet",
        "ML-20M shape": interactions_file("ml-20m", args.scratch),
    }
    shutil.rmtree(home, ignore_errors=True)
    timed(*EASERVE, "train", sources["lastfm"], *options)  # compiles the kernels
    header("Data", "Program", "Seconds", "Peak GB", "easerve is faster by")
    for name, source in sources.items():
        shutil.rmtree(home)
        ours = timed(*EASERVE, "train", source, *options)
        row(name, "easerve", f"{ours.seconds:.1f}", f"{ours.gigabytes:.2f}", "")
        for peer in args.only:
            cost = timed(args.peers / "bin/python", HERE / "peers/fit.py", peer, source, L2, saved)
            saved.unlink()
            ratio = f"{cost.seconds / ours.seconds:.2f}x"
            row(name, peer, f"{cost.seconds:.1f}", f"{cost.gigabytes:.2f}", ratio)
    flops, rate = len(Registry(Settings(home=home)).load().listing) ** 3, sgemm_rate()
    share = flops / ours.seconds / rate
    print(f"\nsgemm: {rate / 1e9:.0f} GFLOP/s. n³ over the whole run: {share:.0%} of that.")


if __name__ == "__main__":
    main()
