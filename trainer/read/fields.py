"""Give an item column its type: number, true or false, date, list or text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.compiled import Array
from easerve.errors import DataError
from easerve.model.histories import offsets_of
from trainer.read import cells as cell
from trainer.read.times import Times
from trainer.recipe import Reading

LIST_SEPARATORS = ("|", ";", ">", ",")
_NOT_A_NUMBER = pa.array(["", "-", "n/a", "#n/a", "na", "nan", "null", "none"])
_TRUE, _FALSE = ["true", "yes"], ["false", "no"]
_MOSTLY = 0.9


def typed(cells: pa.Array, lines: Array, label: str, reading: Reading) -> pa.Array:
    kind = cells.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        if not pa.types.is_nested(kind.value_type):
            return _clean_lists(cells)
        return pa.nulls(len(cells))
    if pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return pa.nulls(len(cells))
    if cell.is_number(kind):
        return pa.array(cell.numbers(cells), from_pandas=True)
    values = cell.text(cells)
    lower = pc.utf8_lower(values)
    filled = ~cell.flags(pc.is_in(lower, _NOT_A_NUMBER))
    values = pc.if_else(pc.equal(values, ""), None, values)
    if not filled.any():
        return values

    def share(pattern: str) -> float:
        return cell.flags(pc.match_substring_regex(values.filter(filled)[:2000], pattern)).mean()

    if cell.flags(pc.is_in(lower, pa.array(_TRUE + _FALSE)))[filled].all():
        return pc.if_else(filled, pc.is_in(lower, pa.array(_TRUE)), None)
    if share(r"^\d{1,4}[-/.](\d\d?|[A-Za-z]{3})[-/.]\d{2,4}([T ,].*)?$") >= _MOSTLY:
        times = Times(label, reading.date_order)
        times.add(cells, lines)
        seconds = pa.array(np.floor(times.settle()), from_pandas=True)
        return seconds.cast(pa.int64()).cast(pa.timestamp("s", "UTC"))
    # A leading zero or a long run of digits marks a code, which must stay as it is written.
    if share(r"^[^\pL]*\d[^\pL]*$") >= _MOSTLY and not share(r"^0\d+$|^\d{16}"):
        numbers = _settled_numbers(values, lines, label, reading.decimal)
        if (~np.isnan(numbers[filled])).mean() >= _MOSTLY:
            return pa.array(numbers, from_pandas=True)
    return _as_lists(values) or values


def _settled_numbers(values: pa.Array, lines: Array, label: str, decimal: str | None) -> Array:
    point, comma = cell.number_readings(values)
    if decimal:
        return comma if decimal == "comma" else point
    if np.isnan(comma).sum() < np.isnan(point).sum():
        return comma
    if np.isnan(comma).sum() == np.isnan(point).sum():
        for row in np.flatnonzero(np.abs(point - comma) > 0)[:1]:
            raise DataError(
                f"{label}, line {lines[row]}: {values[row].as_py()!r} could have decimals or "
                "thousands, and no other number settles it. Add --decimal point or --decimal comma."
            )
    return point


def _as_lists(values: pa.Array) -> pa.Array | None:
    """Split on a separator if that gives short parts that recur, as prose and titles do not."""
    for separator in LIST_SEPARATORS:
        if pc.mean(pc.match_substring(values, separator).cast(pa.int8())).as_py() < 0.02:
            continue
        lists = _clean_lists(pc.split_pattern(values, separator))
        parts = lists.flatten()
        if not len(parts):
            continue
        words = pc.mean(pc.count_substring(parts, " ")).as_py() + 1
        recurring = pc.count_distinct(parts).as_py() <= 0.6 * len(parts)
        if words <= 4 and (recurring or (separator == "|" and words <= 2)):
            return lists
    return None


def _clean_lists(lists: pa.Array) -> pa.Array:
    parts = cell.text(lists.flatten())
    kept = ~cell.blank(parts)
    lengths = np.bincount(pc.list_parent_indices(lists).to_numpy()[kept], minlength=len(lists))
    offsets = pa.array(offsets_of(lengths), pa.int32())
    return pa.ListArray.from_arrays(offsets, parts.filter(kept), mask=pa.array(lengths == 0))
