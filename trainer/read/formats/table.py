"""What every kind of source is turned into: named columns, read in batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from easerve.arrays import Array

BATCH_ROWS = 2**18
SAMPLE_ROWS = 20_000
HEADER_WITHIN = 50  # rows


class Batch(NamedTuple):
    cells: pa.RecordBatch
    lines: Array  # each row's number, as a spreadsheet would show it
    broken: tuple[int, ...] = ()  # lines that cannot be split into these columns


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    columns: list[str]
    batches: Callable[[list[str]], Iterator[Batch]]
    notes: tuple[str, ...] = ()  # on lines that are no rows, and on how the file was understood

    def sample(self) -> pa.RecordBatch:
        """The first rows, for judging columns by their values."""
        for batch in self.batches(self.columns):
            if len(batch.cells):
                return batch.cells[:SAMPLE_ROWS]
        return pa.record_batch({name: pa.array([], pa.string()) for name in self.columns})


def numbered(batches: Iterator[pa.RecordBatch], first_line: int = 1) -> Iterator[Batch]:
    for cells in batches:
        yield Batch(cells, np.arange(first_line, first_line + cells.num_rows))
        first_line += cells.num_rows
