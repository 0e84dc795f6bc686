"""Dates and times, as epoch seconds. A time without a zone is taken as UTC."""

import warnings
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from easerve.columns import flags, floats
from easerve.compiled import Array
from easerve.errors import DataError
from trainer.read import cells as cell

_NUMERIC_DATE = (
    r"(?i)^(?P<a>\d{1,4})[-/.](?P<b>\d{1,2})[-/.](?P<c>\d{1,4})\.?"
    r"(?:[T, ]+(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[AP]M)?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_EXCEL_EPOCH = 25569  # 1970-01-01 as an Excel day number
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
            return (self._from_numbers(floats(cells)),) * 2
        cells = cell.text(cells)
        # The usual forms convert in one step. A failed cast is slow, so a few cells try it first.
        with suppress(pa.ArrowInvalid):
            floats(cells[:8])
            return (self._from_numbers(floats(cells)),) * 2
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
        for place in np.flatnonzero(flags(worded)):
            seconds[place] = _from_words(others[place].as_py())
        day_first[rest] = month_first[rest] = seconds
        return day_first, month_first

    def _from_numbers(self, values: Array) -> Array:
        """Excel days, YYYYMMDD or an epoch in any unit, told apart by the column's size."""
        values = np.where(np.isfinite(values), values, np.nan)
        if self._typical is None and not np.isnan(values).all():
            self._typical = float(np.nanmedian(values))
        typical = self._typical or 0
        if _EXCEL_EPOCH < typical < 73050:
            return np.round((values - _EXCEL_EPOCH) * _DAY)
        if 19700101 <= typical <= 20991231:
            compact = _date(values // 10000, values // 100 % 100, values % 100)
            if np.isnan(compact).mean() < 0.5:
                return compact
        return values / next((unit for unit in (1e9, 1e6, 1e3) if typical > 1e8 * unit), 1)


def _seconds(cells: pa.Array) -> Array:
    return floats(cells.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6


def _from_numeric_dates(values: pa.Array) -> tuple[Array, Array]:
    parts = pc.extract_regex(values, _NUMERIC_DATE)

    def part(name: str) -> Array:
        digits = pc.struct_field(parts, name)
        return floats(pc.if_else(pc.equal(digits, ""), "0", digits))

    def says(name: str, value: str) -> Array:
        return flags(pc.equal(pc.utf8_upper(pc.struct_field(parts, name)), value))

    a, b, c, hour = part("a"), part("b"), part("c"), part("hour")
    hour = np.where(says("half", ""), hour, hour % 12 + 12 * says("half", "PM"))
    zone = (part("zone_hour") * 60 + part("zone_minute")) * np.where(says("sign", "-"), -1, 1)
    clock = (hour * 60 + part("minute") - zone) * 60 + part("second")
    year = np.where(c < 70, c + 2000, np.where(c < 100, c + 1900, c))
    year_first = _date(a, b, c)
    return (
        np.where(a > 31, year_first, _date(year, b, a)) + clock,
        np.where(a > 31, year_first, _date(year, a, b)) + clock,
    )


def _date(year: Array, month: Array, day: Array) -> Array:
    """Midnight of each date. NaN where the calendar has no such day."""
    valid = (year >= 1000) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype("datetime64[M]")
    first, following = (m.astype("datetime64[D]").astype(np.int64) for m in (months, months + 1))
    return np.where(valid & (day <= following - first), (first + day - 1) * _DAY, np.nan)


def _from_words(value: str) -> float:
    """A date that names its month, such as `3 Jan 2024`."""
    with warnings.catch_warnings(action="ignore"), suppress(ValueError, OverflowError):
        moment = parser.parse(value, default=datetime(1, 1, 1))
        if moment.year > 1:
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return np.nan
