"""Parquet, JSON Lines and spreadsheets."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from easerve.errors import DataError
from trainer.read.cells import text
from trainer.read.roles import ColumnFinder, header_among
from trainer.read.table import BATCH_ROWS, HEADER_WITHIN, Batch, Table, numbered


def open_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    def batches(wanted: list[str]) -> Iterator[Batch]:
        with pq.ParquetFile(path) as file:
            yield from numbered(file.iter_batches(BATCH_ROWS, columns=wanted))

    return Table(path.name, pq.read_schema(path).names, batches)


def open_json_lines(path: Path) -> Table:
    def records() -> Iterator[dict[str, Any] | None]:
        with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig") as lines:
            yield from map(_record, lines)

    def batches(wanted: list[str]) -> Iterator[Batch]:
        remaining, first = records(), 1
        while chunk := list(islice(remaining, BATCH_ROWS)):
            whole = np.array([record is not None for record in chunk])
            lines = np.arange(first, first + len(chunk))
            columns = {n: as_array([r.get(n) for r in chunk if r is not None]) for n in wanted}
            yield Batch(pa.record_batch(columns), lines[whole], tuple(lines[~whole]))
            first += len(chunk)

    names = dict.fromkeys(name for record in islice(records(), BATCH_ROWS) for name in record or ())
    if not names:
        raise DataError(f"{path.name} is not JSON Lines, which has one object on each line.")
    return Table(path.name, list(names), batches)


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = orjson.loads(line) if line.strip() else {}
    except orjson.JSONDecodeError:
        return None
    return record if isinstance(record, dict) else None


def as_array(values: Sequence[Any]) -> pa.Array:
    """Python values as one column: of their own type if they agree on one, and else as text."""
    try:
        column = pa.array(values)
        if not isinstance(column.type, pa.BaseExtensionType):  # such as UUIDs
            return column
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([None if value is None else str(value) for value in values])


def open_spreadsheet(path: Path, finder: ColumnFinder) -> Table:
    """The sheets that have the best header, one after the other: long exports spill over."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow()
            for name in book.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise DataError(f"{path.name} cannot be read as a spreadsheet: {error}") from error
    found = []
    for sheet in filter(len, sheets):
        rows = list(zip(*(text(c[:HEADER_WITHIN]).to_pylist() for c in sheet.columns), strict=True))
        skipped, names = header_among(rows, finder)
        found.append((names, skipped, sheet.slice(skipped).rename_columns(names)))
    if not found:
        raise DataError(f"{path.name} is empty.")
    columns = max((names for names, *_ in found), key=finder.known_among)

    def batches(wanted: list[str]) -> Iterator[Batch]:
        for names, skipped, sheet in found:
            if names == columns:
                yield from numbered(iter([sheet.select(wanted)]), skipped + 1)

    return Table(path.name, columns, batches)
