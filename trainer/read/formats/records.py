"""Formats that hold a record for each row: JSON Lines, a JSON array, and an XML product feed."""

import io
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from pydantic_core import from_json  # unlike orjson, it takes the NaN that Python writes

from easerve.errors import DataError
from trainer.read.formats.table import BATCH_ROWS, Batch, Table

Record: TypeAlias = dict[str, Any] | None  # None for one that cannot be read


def open_json(path: Path, encoding: str) -> Table:
    def lines() -> Iterator[str]:
        with io.TextIOWrapper(pa.input_stream(path), encoding) as file:
            yield from (line.removeprefix("\ufeff") for line in file)

    start = list(islice(filter(str.strip, lines()), 50))
    is_lines = sum(_record(line) is not None for line in start) * 2 >= len(start) > 1
    if is_lines and not start[0].lstrip().startswith("["):
        return _table(path.name, lambda: map(_record, lines()))
    content = "".join(lines())
    try:
        document = from_json(content)
    except ValueError as error:
        raise DataError(f"{path.name} is neither JSON nor JSON Lines: {error}.") from None
    if isinstance(document, dict):  # such as {"count": 2, "products": [...]}
        lists = {
            n: v
            for n, v in document.items()
            if isinstance(v, list) and v and isinstance(v[0], dict)
        }
        if len(lists) > 1:
            raise DataError(f"{path.name} holds several lists ({', '.join(lists)}). Keep only one.")
        document = next(iter(lists.values()), [document])
    rows = document if isinstance(document, list) else []
    return _table(path.name, lambda: (row if isinstance(row, dict) else None for row in rows))


def open_feed(path: Path) -> Table:
    """RSS or Atom, as Google Merchant Center takes them."""

    def records() -> Iterator[Record]:
        with pa.input_stream(path) as stream:
            for _, element in ElementTree.iterparse(stream):
                if _name(element) in ("item", "entry"):
                    record: dict[str, str] = {}
                    for child in element:
                        text = " ".join("".join(child.itertext()).split()) or child.get("href", "")
                        if (before := record.get(_name(child))) and before != text:
                            is_single = _name(child) in ("id", "title", "link", "description")
                            text = (text or before) if is_single else f"{before}, {text}"
                        record[_name(child)] = text
                    yield record
                    element.clear()

    return _table(path.name, records)


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _record(line: str) -> Record:
    try:
        record = from_json(line) if line.strip() else {}
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def _table(name: str, records: Callable[[], Iterator[Record]]) -> Table:
    def batches(wanted: list[str]) -> Iterator[Batch]:
        remaining, first = records(), 1
        while chunk := list(islice(remaining, BATCH_ROWS)):
            whole = np.array([record is not None for record in chunk])
            lines = np.arange(first, first + len(chunk))
            columns = {n: as_array([r.get(n) for r in chunk if r is not None]) for n in wanted}
            yield Batch(pa.record_batch(columns), lines[whole], tuple(lines[~whole]))
            first += len(chunk)

    names = dict.fromkeys(key for record in islice(records(), BATCH_ROWS) for key in record or ())
    if not names:
        raise DataError(f"{name} has no rows. Each must be a JSON object, or an item of a feed.")
    return Table(name, list(names), batches)


def as_array(values: Sequence[Any]) -> pa.Array:
    """Python values as one column: of their own type if they agree on one, and else as text."""
    try:
        column = pa.array(values)
        if not isinstance(column.type, pa.BaseExtensionType):  # such as UUIDs
            return column
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([None if value is None else str(value) for value in values])
