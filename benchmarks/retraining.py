"""A nightly retrain beside its own final fits, on homes that the other benchmarks have trained."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import arguments, header, row
from easerve.settings import Settings
from tests.shops import run_job
from trainer.progress import Progress

HOMES = ("now-amazon-beauty", "now-citeulike-a", "auto-ta-feng", "now-million")


class Fits(Progress):
    seconds = 0.0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += (time.perf_counter() - start) * name.startswith(("Fitting", "Finding"))


def retrain(home: Path) -> tuple[float, float]:
    start = time.perf_counter()
    run_job(Settings(home=home), fits := Fits())
    return time.perf_counter() - start, fits.seconds


def main() -> None:
    args = arguments(__doc__)
    retrain(args.scratch / HOMES[0])  # loads the kernels
    header("Home", "Final fits, s", "A retrain", "One that is checked on held-out orders")
    for name in args.sets or HOMES:
        usual = retrain(args.scratch / name)
        with patch("trainer.tune.change.CHECK_AFTER", -1):
            checked = retrain(args.scratch / name)
        cells = (f"{whole:.1f} s ({whole / fits:.2f}x)" for whole, fits in (usual, checked))
        row(name, f"{usual[1]:.1f}", *cells)


if __name__ == "__main__":
    main()
