"""Open any source as tables, and turn its library's errors into ours."""

import csv
import glob
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from easerve.errors import DataError
from trainer.read.delimited import open_delimited
from trainer.read.formats import open_json_lines, open_parquet, open_spreadsheet
from trainer.read.roles import ColumnFinder
from trainer.read.table import Batch, Table
from trainer.source import Source


def open_tables(source: Source, finder: ColumnFinder, encoding: str | None) -> Iterator[Table]:
    """One table for a file or a query, and one for each file that a pattern matches."""
    if source.is_database:
        from trainer.read.sql import open_query

        yield open_query(source)
    else:
        for path in files_of(source):
            yield _open_file(path, finder, encoding)


def files_of(source: Source) -> list[Path]:
    names = [source.location]
    if not Path(source.location).is_file():
        names = sorted(glob.glob(source.location, recursive=True))  # noqa: PTH207
    if paths := [Path(name) for name in names if Path(name).is_file()]:
        return paths
    raise DataError(f"There is no file at {source.location}.")


def _open_file(path: Path, finder: ColumnFinder, encoding: str | None) -> Table:
    with _explained(path.name):
        match path.name.lower().removesuffix(".gz").rpartition(".")[2]:
            case "parquet" | "pq":
                table = open_parquet(path)
            case "jsonl" | "ndjson" | "json":
                table = open_json_lines(path)
            case "xlsx" | "xlsm" | "xls" | "ods":
                table = open_spreadsheet(path, finder)
            case _:
                table = open_delimited(path, finder, encoding)

    def batches(wanted: list[str]) -> Iterator[Batch]:
        with _explained(path.name):
            yield from table.batches(wanted)

    return replace(table, batches=batches)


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
