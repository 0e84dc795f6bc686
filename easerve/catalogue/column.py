"""One field of every item, in chunks, so that an edit copies only the chunks that it touches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from easerve.arrays import Array, spans
from easerve.catalogue.search import folded

CHUNK = 2048  # rows
MOST_KEPT, LONGEST_KEPT = 20_000, 200  # values, and characters


@dataclass(frozen=True)
class Column:
    type: pa.DataType
    chunks: list[pa.Array]  # all but the last are full
    source: pa.Array | None = None  # what they are slices of, until one is changed

    @classmethod
    def of(cls, values: pa.Array) -> "Column":
        return cls(values.type, [values[part] for part in spans(len(values), CHUNK)], values)

    @cached_property
    def whole(self) -> pa.Array:
        return pa.concat_arrays(self.chunks) if self.source is None else self.source

    @cached_property
    def size(self) -> int:
        """In bytes, counting each entry of a list for what it costs to compare."""
        whole = self.whole
        return whole.nbytes + (20 * len(whole.values) if pa.types.is_list(self.type) else 0)

    @cached_property
    def words(self) -> pa.Array:
        """Of a column of text, as a search compares them."""
        return folded(self.whole)

    def value(self, row: int) -> Any:
        if (value := self._recent.get(row)) is None:
            value = self.chunks[row // CHUNK][row % CHUNK].as_py()
            if type(value) is float or (type(value) is str and len(value) < LONGEST_KEPT):
                if len(self._recent) >= MOST_KEPT:
                    self._recent.clear()
                self._recent[row] = value
        return value

    @cached_property
    def _recent(self) -> dict[int, Any]:
        """Pages show the same few items, and Arrow is slow to give one value at a time."""
        return {}

    def grown(self, count: int) -> "Column":
        """With this many missing values at the end."""
        tail = pa.concat_arrays([*self.chunks[-1:], pa.nulls(count, self.type)])
        return Column(self.type, self.chunks[:-1] + Column.of(tail).chunks)

    def with_values(self, rows: Array, values: pa.Array) -> "Column":
        """`rows` ascend."""
        chunks = list(self.chunks)
        numbers, starts = np.unique(rows // CHUNK, return_index=True)
        for number, start, stop in zip(numbers, starts, [*starts[1:], len(rows)], strict=True):
            old = chunks[number]
            sources = np.arange(len(old))
            sources[rows[start:stop] % CHUNK] = len(old) + np.arange(stop - start)
            chunks[number] = pa.concat_arrays([old, values[start:stop]]).take(sources)
        return Column(self.type, chunks)
