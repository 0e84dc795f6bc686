"""A storefront's request on `ta-feng`, beside a plain service that only sums a history's rows."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import easerve
from benchmarks.harness import EASERVE, KEY, arguments, header, load, row, service, timed
from benchmarks.serving import plain
from easerve.activity.rule import histories_from

TURNS = 5
OPTIONS = {
    "intent": "next",
    "filter": "price < 60",
    "max_per": {"brand": 2},
    "fields": ["brand", "price"],
}


def main() -> None:
    args, random = arguments(__doc__), np.random.default_rng(0)
    source, items, home = (
        args.data / "ta-feng/train.parquet",
        args.scratch / "ta-feng-items.parquet",
        args.scratch / "real-request",
    )
    rows = pq.read_table(source)
    ids = rows["item_id"].unique()
    brands = [f"brand-{n}" for n in random.integers(50, size=len(ids))]
    pq.write_table(
        pa.table(
            {"item_id": ids, "brand": brands, "price": random.uniform(1, 100, len(ids)).round(2)}
        ),
        items,
    )
    if not args.sets:  # naming any keeps the last run's model
        shutil.rmtree(home, ignore_errors=True)
        timed(*EASERVE, "train", source, "--items", items, "--home", home)
    model = easerve.load(home)
    histories = histories_from(model.version.log)
    own = np.split(histories.items, histories.offsets[1:-1])
    theirs = [{"history": [model.catalogue.ids[item] for item in history]} for history in own]
    ours = [OPTIONS | {"user_id": user} for user in rows["user_id"].unique().to_pylist()]
    with service(home, cache_megabytes="0") as base, plain(model, args.scratch) as other:
        sides = (base + "/recommend", ours, f"X-API-Key: {KEY}"), (other + "/recommend", theirs)
        turns = np.array([[load(*side, seconds=3) for side in sides] for _ in range(TURNS + 1)])
    medians = np.median(turns[1:], 0)  # the first turn warms up
    header("Server", "Requests/s", "Of the plain rate", "p99 ms")
    for name, (rate, _, p99) in zip(("easerve", "Plain FastAPI + NumPy"), medians, strict=True):
        row(name, f"{rate:,.0f}", f"{rate / medians[1, 0]:.2f}x", f"{p99:.1f}")


if __name__ == "__main__":
    main()
