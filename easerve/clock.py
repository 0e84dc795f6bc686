"""Times are epoch seconds everywhere."""

import time
from datetime import UTC, datetime
from math import inf

from easerve.arrays import Array

DAY = 86400
EARLIEST_SECONDS = 1e8  # a time below this, in 1973, is a position in a sequence and no date
UNDATED = 1e10  # taken from times, it keeps their order and leaves no date


def seconds_of(moment: datetime) -> float:
    """A time without a zone is UTC."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def newest(times: Array) -> float:
    """The latest time that is not in the future, as a mistyped one can be. Failing that, now."""
    now = time.time()
    latest = float(times.max(where=times <= now + DAY, initial=-inf))
    return now if latest == -inf else latest
