"""Times are epoch seconds everywhere."""

import time
from datetime import UTC, datetime
from math import inf

from easerve.arrays import Array


def seconds_of(moment: datetime) -> float:
    """A time without a zone is UTC."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def newest(times: Array) -> float:
    """The latest time that is not in the future, as a mistyped one can be. Failing that, now."""
    now = time.time()
    latest = float(times.max(where=times <= now + 86400, initial=-inf))
    return now if latest == -inf else latest
