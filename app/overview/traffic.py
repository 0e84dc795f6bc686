"""Requests for lists, counted by day and outcome in the state database.

So the counts last over restarts, and add up over replicas.
"""

import re
from collections import Counter, defaultdict
from datetime import date, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from easerve.state.counts import read_counts
from easerve.state.reports import EPOCH

REQUESTS = "requests"
SLOW_SECONDS = 0.1
_CODE = re.compile(rb'"code":"(\w+)"')


class TrafficDay(BaseModel):
    day: date
    answered: int = 0
    cached: int = Field(0, description="Of those answered, as are the next three.")
    slow: int = Field(0, description="Over a tenth of a second.")
    unknown_ids: int = 0
    empty: int = 0
    refused: int = Field(0, description="With a status from 400 to 499.")
    failed: int = 0
    errors: dict[str, int] = Field({}, description="The refused and the failed, by their code.")


def asks_for_a_list(path: str) -> bool:
    return path.endswith(("/recommend", "/recommend/batch", "/similar"))


def outcome_of(status: int, is_cached: bool, body: bytes, seconds: float) -> str:
    """The fields of `TrafficDay` that a request counts for, and then any error's code."""
    if status >= 400:
        code = found[1].decode() if (found := _CODE.search(body)) else "internal_error"
        return f"{'refused' if status < 500 else 'failed'}:{code}"
    return (
        "answered"
        + " cached" * is_cached
        + " slow" * (seconds > SLOW_SECONDS)
        + " unknown_ids" * (b'"unknown_items":["' in body)
        + " empty" * (b'"items":[]' in body)
    )


def traffic_of(connection: Connection, first: int, last: int) -> list[TrafficDay]:
    """Every day from the first to the last, in UTC."""
    totals, errors = (defaultdict[int, Counter[str]](Counter) for _ in range(2))
    for day, outcome, count in read_counts(connection, REQUESTS, first, last):
        names, _, code = outcome.partition(":")
        totals[day].update(dict.fromkeys(names.split(), count))
        errors[day].update({code: count} if code else {})
    return [
        TrafficDay(day=EPOCH + timedelta(day), errors=errors[day], **totals[day])
        for day in range(first, last + 1)
    ]
