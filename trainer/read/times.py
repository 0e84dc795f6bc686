"""Dates and times, as epoch seconds. A time without a zone is taken as UTC."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from easerve.arrays import Array, as_floats, as_mask
from easerve.clock import seconds_of
from easerve.errors import DataError
from trainer.read import cells as cell

_NUMERIC_DATE = (
    r"^(?P<date>\d{1,4}[-/.]\d\d?[-/.]\d{1,4})\.?(?:[T, ]+(?P<clock>\d\d?:\d\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[AP]M)? ?(?P<zone>\S*))?$"
)
# Hours from UTC. Where a name has several uses, this is the most common.
_ZONES: dict[str, float] = {
    "": 0,
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
}
_ZONES |= {"MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "SAST": 2, "MSK": 3, "IST": 5.5, "SGT": 8}
_ZONES |= {"HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5, "ACDT": 10.5, "AEST": 10}
_ZONES |= {"AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "AST": -4, "ADT": -3, "EST": -5}
_ZONES |= {"EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"AKST": -9, "AKDT": -8, "HST": -10}
_OFFSETS = {name: int(3600 * hours) for name, hours in _ZONES.items()}
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by digits
EXCEL_EPOCH = 25569  # 1970-01-01 as an Excel day number
_DAY = 86400


class Times:
    """One column, read a batch at a time: only all of it can say whether days come first."""

    def __init__(self, label: str, order: str | None) -> None:
        self.label, self._order = label, order
        self._typical: float | None = None
        self._readings: list[tuple[Array, Array]] = []
        self._doubt = ""

    def add(self, cells: pa.Array, lines: Array) -> None:
        day_first, month_first = self._read(cells)
        if day_first is not month_first and not self._doubt:
            for row in np.flatnonzero(np.abs(day_first - month_first) > 0)[:1]:
                self._doubt = f"{self.label}, line {lines[row]}: {cells[row].as_py()!r}"
        self._readings.append((day_first, month_first))

    def settle(self) -> Array:
        """Every time added so far. NaN where a cell is not one."""
        failures = [
            sum(int(np.isnan(reading[side]).sum()) for reading in self._readings) for side in (0, 1)
        ]
        if not self._order and self._doubt and failures[0] == failures[1]:
            raise DataError(
                f"{self._doubt} could have the day or the month first, and no other "
                "date settles it. Add --date-order day-first or --date-order month-first."
            )
        side = self._order == "month-first" if self._order else failures[1] < failures[0]
        readings, self._readings = self._readings, []
        return np.concatenate([np.empty(0), *(reading[side] for reading in readings)])

    def _read(self, cells: pa.Array) -> tuple[Array, Array]:
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            return (_seconds(cells),) * 2
        if cell.is_number(cells.type):
            return (self._from_numbers(as_floats(cells)),) * 2
        cells = cell.text(cells)
        # The usual forms convert in one step. A failed cast is slow, so a few cells try it first.
        with suppress(pa.ArrowInvalid):
            as_floats(cells[:8])
            return (self._from_numbers(as_floats(cells)),) * 2
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                cells[:8].cast(kind)
                return (_seconds(cells.cast(kind)),) * 2
        coded = cells.dictionary_encode()
        day_first, month_first = self._read_distinct(pc.utf8_normalize(coded.dictionary, "NFKC"))
        rows = coded.indices.to_numpy()
        if np.array_equal(day_first, month_first, equal_nan=True):
            return (day_first[rows],) * 2
        return day_first[rows], month_first[rows]

    def _read_distinct(self, values: pa.Array) -> tuple[Array, Array]:
        day_first, month_first = _from_numeric_dates(values)
        rest = np.flatnonzero(np.isnan(day_first) & np.isnan(month_first))
        others = values.take(rest)
        seconds = self._from_numbers(cell.numbers(others))
        worded = pc.match_substring_regex(others, r"^.{0,30}(\d\W*[A-Za-z]{3}|[A-Za-z]{3}\W*\d)")
        for place in np.flatnonzero(as_mask(worded)):
            seconds[place] = _from_words(others[place].as_py())
        day_first[rest] = month_first[rest] = seconds
        return day_first, month_first

    def _from_numbers(self, values: Array) -> Array:
        """Excel days, YYYYMMDD with or without a time, or an epoch, told apart by their size."""
        values = np.where(np.isfinite(values), values, np.nan)
        if self._typical is None and not np.isnan(values).all():
            self._typical = float(np.nanmedian(values))
        typical = self._typical or 0
        if EXCEL_EPOCH < typical < 73050:
            return np.round((values - EXCEL_EPOCH) * _DAY)
        for digits, form in _COMPACT.items():
            if 1970 <= typical / 10 ** (digits - 4) < 2100:
                whole = pa.array(values, from_pandas=True).cast(pa.int64(), safe=False)
                compact = _parsed(whole.cast(pa.string()), form)
                if np.isnan(compact).mean() < 0.2:
                    return compact
        if not (values >= 1e11).any():
            return values
        # A column can mix seconds with milliseconds, so each value's own size gives its unit.
        return values / np.select(
            [values >= 1e17, values >= 1e14, values >= 1e11], [1e9, 1e6, 1e3], 1
        )


def _seconds(cells: pa.Array) -> Array:
    return as_floats(cells.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6


def _parsed(values: pa.Array, form: str) -> Array:
    """NaN where a value does not have that form."""
    return _seconds(pc.strptime(values, form, "s", error_is_null=True))


def _from_numeric_dates(values: pa.Array) -> tuple[Array, Array]:
    """With the day first, and with the month first."""
    parts = pc.extract_regex(pc.utf8_upper(values), _NUMERIC_DATE)

    def part(name: str, read: Callable[[pa.Array], Array]) -> Array:
        """Each distinct value is read once."""
        coded = pc.struct_field(parts, name).fill_null("").dictionary_encode()
        return read(coded.dictionary)[coded.indices.to_numpy()]

    clock = part(
        "clock", lambda text: _parsed(pc.replace_substring_regex(text, "^$", "0:00"), "%H:%M")
    )
    clock -= _parsed(pa.array(["0:00"]), "%H:%M")
    half = part(
        "half", lambda text: np.array([{"AM": 0, "PM": 1}.get(h, -1) for h in text.to_pylist()])
    )
    clock = np.where(half < 0, clock, clock % (_DAY / 2) + half * _DAY / 2)
    clock += part(
        "second", lambda text: np.nan_to_num(cell.numbers(pc.replace_substring(text, ",", ".")))
    )
    clock -= part(
        "zone", lambda text: np.array([_offset(zone) for zone in text.to_pylist()], float)
    )
    day_first, month_first = (
        part("date", partial(_midnights, order=order)) + clock for order in ("%d-%m", "%m-%d")
    )
    return day_first, month_first


def _midnights(dates: pa.Array, order: str) -> Array:
    dates = pc.replace_substring_regex(dates, "[/.]", "-")
    seconds = np.full(len(dates), np.nan)
    for pattern, form in (
        (r"^\d{4}-", "%Y-%m-%d"),
        (r"-\d{4}$", f"{order}-%Y"),
        (r"^\d\d?-.*-\d\d$", f"{order}-%y"),
    ):
        has_form = as_mask(pc.match_substring_regex(dates, pattern))
        seconds[has_form] = _parsed(dates.filter(has_form), form)
    return seconds


def _offset(zone: str) -> float:
    """In seconds. NaN for a zone that is not known."""
    if found := re.fullmatch(r"(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?", zone):
        return int(found[1] + "60") * (60 * int(found[2]) + int(found[3] or 0))
    return _OFFSETS.get(zone, np.nan)


def _from_words(value: str) -> float:
    """A date that names its month, such as `3 Jan 2024`."""
    with warnings.catch_warnings(action="error"), suppress(ValueError, OverflowError, Warning):
        moment = parser.parse(value, default=datetime(1, 1, 1), tzinfos=_OFFSETS)
        if moment.year > 1:
            return seconds_of(moment)
    return np.nan
