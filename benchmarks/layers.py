"""What the service's own HTTP layers gain, for plain requests on `movielens-1m`."""

import sys
from contextlib import ExitStack

import numpy as np

from benchmarks.harness import arguments, header, load, row, service
from benchmarks.serving import requests, trained
from benchmarks.without import PARTS

TURNS = 7


def main() -> None:
    args = arguments(__doc__)
    home = args.scratch / "movielens-1m"
    bodies = requests(trained(args.data / "movielens-1m/train.parquet", home), 10_000)
    programs = [(sys.executable, "-m", "benchmarks.without", part) for part in PARTS]
    with ExitStack() as stack:
        options = [{}, *({"program": program} for program in programs)]
        urls = [stack.enter_context(service(home, cache_megabytes="0", **o)) for o in options]
        rates = np.array(
            [
                [load(f"{url}/recommend", bodies, seconds=1).rate for url in urls]
                for _ in range(TURNS)
            ]
        )
    header("Without", "Requests/s", "With it, this many times as fast")
    row("Nothing", f"{np.median(rates[:, 0]):,.0f}", "")
    for part, own in zip(PARTS, rates.T[1:], strict=True):
        row(part, f"{np.median(own):,.0f}", f"{np.median(rates[:, 0] / own):.2f}")


if __name__ == "__main__":
    main()
