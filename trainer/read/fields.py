"""Give an item column its type: number, true or false, date, list or text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask, offsets_of
from easerve.errors import DataError
from easerve.names import names_people
from easerve.text import mean_words, without_html
from trainer.read import cells as cell
from trainer.read.times import EXCEL_EPOCH, Times
from trainer.recipe import ItemsOptions

LIST_SEPARATORS = (r"\|", ";", "[>,]")
_NOT_A_NUMBER = pa.array(["", "-", "n/a", "#n/a", "na", "nan", "null", "none"])
_TRUE, _FALSE = ["true", "yes"], ["false", "no"]
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"^(\d{{1,4}}[-/.]\d\d?[-/.]|\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?,? )\d{{2,4}}([T ,].*)?$"
_COMMA = "\x1e"  # stands in for `\,`, a comma that separates nothing
_DATE_NAME = r"(?i)(^|[\W_])(date|added|created|updated|released?|launch(ed)?)([\W_](at|on))?$"
_MOSTLY = 0.9


def typed(
    cells: pa.Array, lines: Array, label: str, options: ItemsOptions, is_title: bool = False
) -> pa.Array:
    kind = cells.type
    if is_title and not pa.types.is_nested(kind):  # whatever it looks like, it is shown as it is
        return pc.if_else(cell.blank(cells), None, cell.text(cells))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        if not pa.types.is_nested(kind.value_type):
            return _clean_lists(cells)
        return pa.nulls(len(cells))
    if pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return pa.nulls(len(cells))
    name = label.rpartition(", column ")[2]
    if cell.is_number(kind):
        return _numbers_or_days(cell.numbers(cells), name)
    values = without_html(cell.text(cells))
    lower = pc.utf8_lower(values)
    filled = ~as_mask(pc.is_in(lower, _NOT_A_NUMBER))
    values = pc.if_else(pc.equal(values, ""), None, values)
    if not filled.any():
        return values

    def share(pattern: str) -> float:
        return as_mask(pc.match_substring_regex(values.filter(filled)[:2000], pattern)).mean()

    if as_mask(pc.is_in(lower, pa.array(_TRUE + _FALSE)))[filled].all():
        return pc.if_else(filled, pc.is_in(lower, pa.array(_TRUE)), None)
    if share(_DATE) >= _MOSTLY:
        times = Times(label, options.date_order)
        times.add(cells, lines)
        return _dates(times.settle())
    # A leading zero or a long run of digits marks a code, which must stay as it is written.
    if share(r"^[^\pL]*\p{Nd}[^\pL]*([eE][-+]\d+)?$") >= _MOSTLY and not share(r"^0\d+$|^\d{16}"):
        numbers = settled_numbers(values, label, options.decimal)
        if (~np.isnan(numbers[filled])).mean() >= _MOSTLY:
            return _numbers_or_days(numbers, name)
    if names_people(name):
        return _as_people(values)
    is_named_list = name.lower().endswith(
        ("tags", "categories", "genres", "keywords", "kategorien")
    )
    return _as_lists(values, is_named_list) or pc.replace_substring(values, "\\,", ",")


def _numbers_or_days(numbers: Array, name: str) -> pa.Array:
    """A spreadsheet writes a date that has lost its format as a number of days."""
    days = numbers[~np.isnan(numbers)] - EXCEL_EPOCH
    if re.search(_DATE_NAME, name) and len(days) and days.min() > 0 and days.max() < 50_000:
        return _dates(np.round((numbers - EXCEL_EPOCH) * 86400))
    return pa.array(numbers, from_pandas=True)


def _dates(seconds: Array) -> pa.Array:
    return (
        pa.array(np.floor(seconds), from_pandas=True)
        .cast(pa.int64())
        .cast(pa.timestamp("s", "UTC"))
    )


def settled_numbers(values: pa.Array, label: str, decimal: str | None) -> Array:
    point, comma = cell.number_readings(values)
    if decimal:
        return comma if decimal == "comma" else point
    if np.isnan(comma).sum() < np.isnan(point).sum():
        return comma
    if np.isnan(comma).sum() == np.isnan(point).sum():
        for row in np.flatnonzero(np.abs(point - comma) > 0)[:1]:
            raise DataError(
                f"{label}: {values[row].as_py()!r} could have decimals or "
                "thousands, and no other number settles it. Add --decimal point or --decimal comma."
            )
    return point


def _as_lists(values: pa.Array, is_named_list: bool) -> pa.Array | None:
    """Split on a separator if that gives short parts that recur, as prose and titles do not."""
    values = pc.replace_substring(values, "\\,", _COMMA)
    for separator in LIST_SEPARATORS:
        if pc.mean(pc.match_substring_regex(values, separator).cast(pa.int8())).as_py() < 0.02:
            continue
        lists = _clean_lists(pc.split_pattern_regex(values, separator))
        parts = lists.flatten()
        if not len(parts):
            continue
        words = mean_words(parts)
        recurring = pc.count_distinct(parts).as_py() <= 0.6 * len(parts)
        if words <= 4 and (
            recurring or (separator == r"\|" and words <= 2) or (is_named_list and words <= 3)
        ):
            return lists
    return None


def _as_people(values: pa.Array) -> pa.Array:
    """`Gaiman, Neil` is one person, and `Neil Gaiman, Terry Pratchett` two."""
    is_several = pc.match_substring_regex(values, r"^[^,]*\S \S[^,]*(, *[^,]*\S \S[^,]*)+$")
    parted = pc.if_else(is_several, pc.replace_substring(values, ",", "|"), values)
    lists = _clean_lists(pc.split_pattern_regex(parted, "[|;/]"))
    return lists if (pc.max(pc.list_value_length(lists)).as_py() or 0) > 1 else values


def _clean_lists(lists: pa.Array) -> pa.Array:
    parts = pc.replace_substring(cell.text(lists.flatten()), _COMMA, ",")
    kept = ~cell.blank(parts)
    lengths = np.bincount(pc.list_parent_indices(lists).to_numpy()[kept], minlength=len(lists))
    offsets = pa.array(offsets_of(lengths), pa.int32())
    return pa.ListArray.from_arrays(offsets, parts.filter(kept), mask=pa.array(lengths == 0))
