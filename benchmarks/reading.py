"""Read and index a large generated CSV file with `easerve check`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from benchmarks.harness import EASERVE, arguments, header, row, timed

ROWS = {"10m": 10_000_000, "100m": 100_000_000}


def orders_file(rows: int, folder: Path) -> Path:
    """Text ids in no order, a tenth as many customers as rows, and ISO dates."""
    path, random = folder / f"orders-{rows}.csv", np.random.default_rng(0)
    if not path.exists():
        with path.open("wb") as file:
            for part in range(rows // 10**6):
                users, items = (
                    pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")
                    for prefix, numbers in (
                        ("c", random.integers(rows // 10, size=10**6)),
                        ("sku-", (100_000 * random.random(10**6) ** 3).astype(int)),
                    )
                )
                times = pa.array(random.integers(1.6e9, 1.7e9, 10**6), pa.timestamp("s"))
                table = pa.table([users, items, times], ["Customer ID", "SKU", "Order Date"])
                options = arrow_csv.WriteOptions(include_header=not part, quoting_style="none")
                arrow_csv.write_csv(table, file, options)
    return path


if __name__ == "__main__":
    args = arguments(__doc__, tuple(ROWS))
    timed(*EASERVE, "check", args.data / "online-retail/train.parquet")  # compiles
    header("Rows", "File GB", "Seconds", "Peak GB")
    for name in args.only:
        path = orders_file(ROWS[name], args.scratch)
        cost = timed(*EASERVE, "check", path)
        row(
            f"{ROWS[name]:,}",
            f"{path.stat().st_size / 1e9:.2f}",
            cost.seconds,
            f"{cost.gigabytes:.2f}",
        )
