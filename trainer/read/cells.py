"""Cells as text or numbers, whatever type their source gave them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_floats, as_mask
from easerve.errors import DataError

_TOTAL = r"(?i)^((grand|sub)[ -]?)?(totals?|sum|summe|gesamt):?( \(.*\))?$"
_POINT = r"^[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$"
_COMMA = r"^[-+]?(\d{1,3}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$"


def text(cells: pa.Array) -> pa.Array:
    """Trimmed text, empty where there is none. A whole number has no `.0`."""
    if pa.types.is_nested(cells.type):
        raise DataError(f"A column of {cells.type} stands where single values are needed.")
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**63))
        integers = pc.if_else(whole, cells, None).cast(pa.int64(), safe=False)
        cells = pc.coalesce(integers.cast(pa.string()), cells.cast(pa.string()))
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")


def blank(cells: pa.Array) -> Array:
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return as_mask(pc.equal(text(cells), ""))
    return as_mask(cells.is_null(nan_is_null=True))


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def number_readings(cells: pa.Array) -> tuple[Array, Array]:
    """Each cell read with a decimal point, and with a decimal comma. NaN where it is neither."""
    if is_number(cells.type) or pa.types.is_boolean(cells.type):
        values = as_floats(cells)
        values = np.where(np.isfinite(values), values, np.nan)
        return values, values
    coded = text(cells).dictionary_encode()
    # Currency signs and the spaces or apostrophes between thousands carry no value.
    distinct = pc.replace_substring_regex(
        pc.utf8_normalize(coded.dictionary, "NFKC"), r"[\p{Sc}\p{Zs}'’]", ""
    )
    distinct = pc.replace_substring_regex(distinct, r"^\((.*)\)$|^(.*)-$|^−(.*)$", r"-\1\2\3")
    has_digit = pc.match_substring_regex(distinct, r"^[^eE]*\d")

    def read(pattern: str, thousands: str) -> Array:
        valid = pc.and_(has_digit, pc.match_substring_regex(distinct, pattern))
        digits = pc.replace_substring(pc.if_else(valid, distinct, None), thousands, "")
        return as_floats(pc.replace_substring(digits, ",", "."))[coded.indices.to_numpy()]

    return read(_POINT, ","), read(_COMMA, ".")


def numbers(cells: pa.Array) -> Array:
    """For ratings, quantities and weights, where `1,234` and `1.234` are both above zero."""
    point, comma = number_readings(cells)
    return np.where(np.isnan(point), comma, point)


def totals(cells: pa.RecordBatch, filled: Array) -> Array:
    """The last rows of a batch, if they only sum the others up."""
    last, found = np.flatnonzero(filled)[-3:], np.zeros(len(cells), bool)
    for name, column in zip(cells.column_names, cells.take(last).columns, strict=True):
        if name != "title" and not pa.types.is_nested(column.type):
            found[last] |= as_mask(pc.match_substring_regex(text(column), _TOTAL))
    return found


def without_currency(cells: pa.Array) -> pa.Array:
    """`12.99 USD` and `kr. 49,00` as plain numbers."""
    if is_number(cells.type):
        return cells
    return pc.replace_substring_regex(text(cells), r"^\pL{1,4}\.?\s*|\s*\pL{1,4}\.?$|[.,]-$", "")
