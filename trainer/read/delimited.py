"""Delimited text. Every cell is read as text, so `007` stays `007`."""

import codecs
import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from easerve.errors import DataError, SettingsError
from trainer.read.columns import Finder, distinct_names
from trainer.read.table import Batch, Table

SEPARATORS = ",;\t|"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
HEAD_BYTES = 2**25
HEADER_WITHIN = 50  # rows


@dataclass(frozen=True)
class _Layout:
    path: Path
    encoding: str
    separator: str
    skipped_lines: int
    columns: list[str]


def open_delimited(path: Path, finder: Finder, encoding: str | None) -> Table:
    with pa.input_stream(path) as stream:
        head = stream.read(HEAD_BYTES)
    encoding = (
        encoding
        or chardet.detect(head, max_bytes=HEAD_BYTES, include_encodings=ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise DataError(f"{path.name} is not text. Save it as CSV or Parquet.")
    try:
        encoding = codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise SettingsError(f"--encoding {encoding} is not a known encoding.") from None
    text = head[: 2**17].decode(encoding, "replace").removeprefix("\ufeff")
    if not text.strip():
        raise DataError(f"{path.name} is empty.")
    layout = _find_header(path, encoding, text, finder)
    return Table(path.name, layout.columns, lambda wanted: _batches(layout, wanted))


def _find_header(path: Path, encoding: str, text: str, finder: Finder) -> _Layout:
    """The separator and row that show the most column names; failing that, the widest row."""
    options = []
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator)
        for number, row in enumerate(islice(reader, HEADER_WITHIN), 1):
            layout = _Layout(path, encoding, separator, reader.line_num, distinct_names(row))
            options.append(((finder.known_among(row), sum(map(bool, row)), -number), layout))
    return max(options, key=lambda option: option[0])[1]


def _batches(layout: _Layout, wanted: list[str]) -> Iterator[Batch]:
    ragged: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    with pa.input_stream(layout.path) as stream:
        reader = arrow_csv.open_csv(
            stream,
            arrow_csv.ReadOptions(
                use_threads=False,  # only then are rows numbered
                block_size=2**22,
                skip_rows=layout.skipped_lines,
                column_names=layout.columns,
                encoding=layout.encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
            ),
        )
        last = layout.skipped_lines
        for cells in reader:
            aside = [row.number for row in ragged]
            lines = np.arange(last + 1, last + 1 + len(cells) + len(aside))
            lines = np.setdiff1d(lines, aside, assume_unique=True)[: len(cells)]
            last = lines.max(initial=last)
            yield Batch(cells, lines)
            passed = int(np.searchsorted(aside, last))
            yield from _mended(ragged[:passed], layout, wanted)
            del ragged[:passed]
    yield from _mended(ragged, layout, wanted)


def _mended(ragged: list[arrow_csv.InvalidRow], layout: _Layout, wanted: list[str]) -> list[Batch]:
    """Rows that merely lack, or add, empty cells at the end. Any other is broken."""
    width = len(layout.columns)
    rows, lines, broken = [], [], []
    for row in ragged:
        if row.text.count('"') % 2 and "\n" in row.text.strip():
            raise DataError(f"{layout.path.name}, line {row.number}: a quote is never closed.")
        cells = next(csv.reader([row.text], delimiter=layout.separator), [])
        if "".join(cells[width:]).strip():
            broken.append(row.number)
        else:
            rows.append(dict(zip(layout.columns, cells + [""] * width, strict=False)))
            lines.append(row.number)
    schema = pa.schema(dict.fromkeys(wanted, pa.string()))
    mended = pa.RecordBatch.from_pylist(rows, schema)
    return [Batch(mended, np.array(lines, np.int64), tuple(broken))] if ragged else []
