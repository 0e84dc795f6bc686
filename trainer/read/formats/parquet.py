"""Parquet."""

from collections.abc import Iterator
from pathlib import Path

from trainer.read.formats.table import BATCH_ROWS, Batch, Table, numbered


def open_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    def batches(wanted: list[str]) -> Iterator[Batch]:
        with pq.ParquetFile(path) as file:
            yield from numbered(file.iter_batches(BATCH_ROWS, columns=wanted))

    return Table(path.name, pq.read_schema(path).names, batches)
