"""Ids as text, and a number for each distinct one without holding every row's text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, places_in
from easerve.errors import DataError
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


def as_ids(values: pa.Array, label: str) -> pa.Array:
    """Without the marks that spreadsheets and pandas add: `'007`, `="007"` and `7.0`."""
    if not pc.match_substring_regex(values, r"^['=]|\+|\.0$").true_count:
        return values
    for value in values.filter(is_rounded(values))[:1]:
        raise DataError(
            f"{label}: the id {value.as_py()!r} has lost digits to a spreadsheet. Export the file "
            "again, and do not save it from the spreadsheet, or import that column there as text."
        )
    if (is_short := pc.match_substring_regex(values, r"^\de\+(0\d|10)$")).true_count:  # R's 1e+05
        whole = values.filter(is_short).cast(pa.float64()).cast(pa.int64()).cast(pa.string())
        values = pc.replace_with_mask(values, is_short, whole)
    if pc.starts_with(values, "'").true_count or pc.starts_with(values, '="').true_count:
        values = pc.replace_substring_regex(values, r"""^'([-+=@\d].*)$|^="(.*)"$""", r"\1\2")
    # Beside `7.5`, an id of `7.0` is meant as it is written.
    if pc.ends_with(values, ".0").true_count and not _any(values, r"^\d+\.(\d*[1-9]|\d\d+)$"):
        values = pc.replace_substring_regex(values, r"^(-?\d+)\.0$", r"\1")
    return values


def is_rounded(values: pa.Array) -> pa.Array:
    """As in `5.01230E+12`."""
    return pc.match_substring_regex(
        values, r"^\d([.,]\d+[eE]\+\d\d?|E\+\d\d?|e\+(1[1-9]|[2-9]\d))$"
    )


def _any(values: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(values, pattern).true_count)


def renumbered(values: pa.Array, numbers: Array, label: str) -> tuple[pa.Array, Array]:
    """Distinct ids and each row's number, once `as_ids` has made some of them one."""
    ids = as_ids(values, label)
    if ids is values:
        return values, numbers
    distinct = pc.unique(ids).sort()
    return distinct, places_in(distinct, ids)[numbers]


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

    def distinct(self) -> pa.Array:
        """What `numbers` point into."""
        self._merge()
        return self._known

    def values_at(self, rows: Array) -> pa.Array:
        return self.distinct().take(self.numbers()[rows])

    def finish(self, kept: Array) -> tuple[pa.Array, Array]:
        """The kept rows' values, sorted so that row order cannot matter, and each row's number."""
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
