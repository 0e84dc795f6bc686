"""Daily counts of what is too frequent to keep a row for: impressions, and requests."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from easerve.state.database import upsert
from easerve.state.tables import day_counts

IMPRESSIONS = "impressions"
Counts = Mapping[tuple[int, str, str], int]  # by day, name and subject


def add_counts(connection: Connection, counts: Counts) -> None:
    """In order, so that two processes never wait for each other's rows."""
    names = day_counts.c.keys()
    rows = [dict(zip(names, (*key, counts[key]), strict=True)) for key in sorted(counts)]
    upsert(connection, day_counts, rows, adding=True)


def read_counts(
    connection: Connection, name: str, first: int, last: int
) -> list[tuple[int, str, int]]:
    wanted = select(*day_counts.c["day", "subject", "count"]).where(day_counts.c.name == name)
    return list(connection.execute(wanted.where(day_counts.c.day.between(first, last))))
