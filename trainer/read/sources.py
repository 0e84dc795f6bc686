"""Open any source as a `Table`, and turn its library's errors into ours."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from easerve.errors import DataError
from trainer.read.columns import Finder
from trainer.read.delimited import open_delimited
from trainer.read.table import BATCH_ROWS, Batch, Table, numbered
from trainer.recipe import Reading


def open_table(path: Path, finder: Finder, reading: Reading) -> Table:
    if not path.is_file():
        raise DataError(f"There is no file at {path}.")
    with _explained(path.name):
        if path.suffix.lower() in (".parquet", ".pq"):
            table = _open_parquet(path)
        else:
            table = open_delimited(path, finder, reading.encoding)

    def batches(wanted: list[str]) -> Iterator[Batch]:
        with _explained(path.name):
            yield from table.batches(list(dict.fromkeys(wanted)))

    return replace(table, batches=batches)


def _open_parquet(path: Path) -> Table:
    def batches(wanted: list[str]) -> Iterator[Batch]:
        with pq.ParquetFile(path) as file:
            yield from numbered(file.iter_batches(BATCH_ROWS, columns=wanted))

    return Table(path.name, pq.read_schema(path).names, batches)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, csv.Error) as error:
        cause = str(error)
        if isinstance(error, UnicodeError) or "invalid UTF8" in cause:
            cause += ". Name its encoding, for example --encoding cp1252"
        elif "straddl" in cause:
            cause = "a quote is never closed"
        elif "Empty CSV" in cause or "too short" in cause:
            cause = "it has a header and no rows"
        raise DataError(f"{name} cannot be read: {cause}.") from error
