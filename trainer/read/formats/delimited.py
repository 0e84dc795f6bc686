"""Delimited text. Every cell is read as text, so `007` stays `007`."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from easerve.arrays import as_mask
from easerve.errors import DataError
from trainer.read.formats.header import Recogniser, header_among
from trainer.read.formats.quotes import check_quotes
from trainer.read.formats.table import HEADER_WITHIN, Batch, Table

SEPARATORS = (",", ";", "\t", "|", "::")
_WHOLE_LINE = "\x1f"  # a separator that no file has
_ESCAPED_QUOTE = re.compile(r'\\"[^,;\t|"\r\n]')


@dataclass(frozen=True)
class _Layout:
    path: Path
    encoding: str
    separator: str
    skipped_lines: int
    columns: list[str]
    escapes: bool = False  # a quote inside a cell has a backslash before it
    broken: tuple[int, ...] = ()


def open_delimited(path: Path, finder: Recogniser, encoding: str, trust_quotes: bool) -> Table:
    with pa.input_stream(path) as stream:
        text = stream.read(2**17 - 1).decode(encoding, "replace").removeprefix("\ufeff")
    if not text.strip():
        raise DataError(f"{path.name} is empty.")
    layout, notes = _find_header(path, encoding, text, finder), []
    if layout.skipped_lines > 1:
        notes.append(f"{layout.skipped_lines - 1:,} lines stand above the header.")
    if layout.separator == "::":
        return Table(path.name, layout.columns, partial(_split_lines, layout), tuple(notes))
    if any(b'"' in block for block in _blocks(layout)):
        escapes = len(_ESCAPED_QUOTE.findall(text)) > len(re.findall(r'[^,;\t|\\]""', text))
        is_padded = text.count(layout.separator + " ") > 0.9 * text.count(layout.separator)
        width = 2**40 if trust_quotes else len(layout.columns)
        quoting = check_quotes(
            path.name, _blocks(layout), layout.separator, width, is_padded, escapes
        )
        layout = replace(layout, escapes=escapes, broken=quoting.broken)
        if quoting.continued:
            notes.append(f"{quoting.continued:,} more lines go on with a cell in quotes.")
    return Table(path.name, layout.columns, partial(_sound_batches, layout), tuple(notes))


def _blocks(layout: _Layout) -> Iterator[bytes]:
    """As UTF-8, without a byte order mark."""
    with pa.input_stream(layout.path) as raw:
        stream = pa.transcoding_input_stream(raw, layout.encoding, "utf-8")
        yield stream.read(2**22).removeprefix(codecs.BOM_UTF8)
        yield from iter(partial(stream.read, 2**22), b"")


def _find_header(path: Path, encoding: str, text: str, finder: Recogniser) -> _Layout:
    """The separator is the one that gives the best header or, without one, the widest rows."""
    options = []
    for separator in SEPARATORS:
        lines = io.StringIO(text, newline=None)
        if separator == "::":
            rows = [line.rstrip("\n").split("::") for line in islice(lines, HEADER_WITHIN)]
            ends = list(range(len(rows) + 1))
        else:
            reader, rows, ends = csv.reader(lines, delimiter=separator), [], [0]
            for row in islice(reader, HEADER_WITHIN):
                rows.append(row)
                ends.append(reader.line_num)
        skipped, names = header_among(rows, finder)
        known = finder.known_among(names) if skipped else 0
        merit = known, np.median([len(row) for row in rows if row]), len(names)
        options.append((merit, _Layout(path, encoding, separator, ends[skipped], names)))
    return max(options, key=lambda option: option[0])[1]


def _split_lines(layout: _Layout, wanted: list[str]) -> Iterator[Batch]:
    """For a separator of two characters, which Arrow cannot parse and which has no quoting."""
    width = len(layout.columns)
    for batch in _batches(replace(layout, separator=_WHOLE_LINE, columns=["line"]), ["line"]):
        padded = pc.binary_join_element_wise(batch.cells["line"], "", layout.separator * width)
        parts = pc.split_pattern(padded, layout.separator, max_splits=width)
        whole = as_mask(pc.match_substring_regex(pc.list_element(parts, width), r"^[:\s]*$"))
        cells = {name: pc.list_element(parts, layout.columns.index(name)) for name in wanted}
        broken = (*batch.broken, *batch.lines[~whole])
        yield Batch(pa.record_batch(cells).filter(whole), batch.lines[whole], broken)


def _sound_batches(layout: _Layout, wanted: list[str]) -> Iterator[Batch]:
    for batch in _batches(layout, wanted):
        if layout.broken and (unsound := np.isin(batch.lines, layout.broken)).any():
            broken = tuple(sorted((*batch.broken, *batch.lines[unsound])))
            batch = Batch(batch.cells.filter(~unsound), batch.lines[~unsound], broken)
        yield batch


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
                quote_char=layout.separator != _WHOLE_LINE and '"',
                escape_char=layout.escapes and "\\",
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
            passed = int(np.searchsorted(aside, last))
            batch = Batch(cells, lines)
            yield _interleaved(batch, _mended(ragged[:passed], layout, wanted)) if passed else batch
            del ragged[:passed]
    if ragged:
        yield _mended(ragged, layout, wanted)


def _interleaved(batch: Batch, mended: Batch) -> Batch:
    lines = np.append(batch.lines, mended.lines)
    order = np.argsort(lines)
    return Batch(
        pa.concat_batches([batch.cells, mended.cells]).take(order), lines[order], mended.broken
    )


def _mended(ragged: list[arrow_csv.InvalidRow], layout: _Layout, wanted: list[str]) -> Batch:
    """Rows that merely lack, or add, empty cells at the end. Any other is broken."""
    width = len(layout.columns)
    rows, lines, broken = [], [], []
    for row in ragged:
        cells = next(csv.reader(io.StringIO(row.text, newline=""), delimiter=layout.separator), [])
        if "".join(cells[width:]).strip():
            broken.append(row.number)
        else:
            rows.append(dict(zip(layout.columns, cells + [""] * width, strict=False)))
            lines.append(row.number)
    schema = pa.schema(dict.fromkeys(wanted, pa.string()))
    mended = pa.RecordBatch.from_pylist(rows, schema)
    return Batch(mended, np.array(lines, np.int64), tuple(broken))
