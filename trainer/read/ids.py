"""Number the distinct ids of a column without holding every row's text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array
from trainer.read.cells import text

_PENDING_IDS = 2**22


def coded(cells: pa.Array) -> pa.DictionaryArray:
    """A batch's ids as text. Each distinct cell is cleaned once."""
    if pa.types.is_nested(cells.type) or pa.types.is_null(cells.type):
        cells = text(cells)
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    codes = cells.dictionary_encode(null_encoding="encode")
    return pa.DictionaryArray.from_arrays(codes.indices, text(codes.dictionary), safe=False)


class Numbering:
    def __init__(self) -> None:
        self._known = pa.array([], pa.string())
        self._numbers: list[Array] = []
        self._pending: list[pa.DictionaryArray] = []

    def add(self, ids: pa.DictionaryArray) -> None:
        self._pending.append(ids)
        pending = sum(len(batch.dictionary) for batch in self._pending)
        if pending > max(_PENDING_IDS, 4 * len(self._known)):
            self._merge()

    def numbers(self) -> Array:
        """Equal where the rows' ids are."""
        self._merge()
        if len(self._numbers) != 1:
            self._numbers = [np.concatenate([np.empty(0, np.int32), *self._numbers])]
        return self._numbers[0]

    def finish(self, kept: Array) -> tuple[pa.Array, Array]:
        """The kept rows' ids, sorted so that row order cannot matter, and each row's number."""
        numbers = self.numbers()
        self._numbers.clear()
        numbers = numbers if kept.all() else numbers[kept]
        used = np.zeros(len(self._known), bool)
        used[numbers] = True
        order = pc.sort_indices(self._known).to_numpy()
        order = order[used[order]]
        places = np.zeros(len(self._known), np.int32)
        places[order] = np.arange(len(order))
        return self._known.take(order), places[numbers]

    def _merge(self) -> None:
        dictionaries = [self._known, *(batch.dictionary for batch in self._pending)]
        merged = pa.concat_arrays(dictionaries).dictionary_encode()
        numbers, start = merged.indices.to_numpy(), len(self._known)
        for batch in self._pending:
            self._numbers.append(numbers[start:][batch.indices.to_numpy()])
            start += len(batch.dictionary)
        self._known, self._pending = merged.dictionary, []
