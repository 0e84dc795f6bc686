"""Posted events. A user appears only as a keyed hash."""

import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, Row, bindparam, delete, literal, null, select, text, union_all
from sqlalchemy.dialects import sqlite

from easerve.results.lines import Posted
from easerve.state import ledger
from easerve.state.database import Database, insert_new, next_number
from easerve.state.tables import erased_users, events, links, order_lines

MOST_FROM_BROWSERS = 1000  # events that are kept of one user: the latest
FEW = 100  # events
MOST_READ = 1000  # events of one user that a request takes in, beside what training saw

_KEYS: BindParameter[Any] = bindparam("keys", expanding=True)
_OF_VISITORS = text("from_visitor")  # in the words of its index
_ERASED = select(erased_users.c.user_key).where(erased_users.c.user_key.in_(_KEYS))
_EVENTS = select(events.c.user_key, events.c.item_id, events.c.event, events.c.time).where(
    events.c.user_key.in_(_KEYS),
    events.c.number > bindparam("after"),
    # Written so that the index on this column is no temptation to the query planner.
    events.c.received_at + 0 > bindparam("oldest"),
)
# A visitor who was merged since the training brings even the events that it saw.
_MERGED = select(links.c.user_key, events.c.item_id, events.c.event, events.c.time).where(
    links.c.user_key.in_(_KEYS),
    links.c.is_merge,
    events.c.user_key == links.c.other_key,
    (events.c.number > bindparam("after")) | (links.c.number > bindparam("after")),
    events.c.received_at + 0 > bindparam("oldest"),
)
_ERASED_OR_EVENTS = union_all(_ERASED.add_columns(null(), literal(""), null()), _EVENTS, _MERGED)
_SOME = _ERASED_OR_EVENTS.limit(MOST_READ)
_LATEST = [query.order_by(events.c.number.desc()).limit(MOST_READ) for query in (_EVENTS, _MERGED)]


@lru_cache(20)
def _few_events_sql(key_count: int) -> tuple[str, dict[str, Any]]:
    query = _ERASED_OR_EVENTS.limit(FEW).compile(dialect=sqlite.dialect(paramstyle="named"))
    expanded = query.construct_expanded_state({"keys": [b""] * key_count, "after": 0, "oldest": 0})
    return expanded.statement, dict(expanded.parameters)


class Event(NamedTuple):
    user_key: bytes
    digest: int  # equal for repeats of one event
    item_id: str
    event: str
    time: float
    received_at: float
    sample: bool  # about an item of the sample shop, and so kept out of real models
    from_browser: bool  # posted with a token, not with the key
    from_visitor: bool = False
    placement: str | None = None  # where it was clicked
    order_key: bytes | None = None  # the order that a browser says it was part of


class Events:
    def __init__(self, database: Database, days: float) -> None:
        self._database, self._seconds = database, days * 86400

    def add(self, new: Sequence[Event], sales: Sequence[Posted] = ()) -> None:
        """On disk when this returns. Repeats, and the events of erased users, are left out."""
        with self._database.transaction() as connection:
            erased = set(connection.scalars(_ERASED, {"keys": list({e.user_key for e in new})}))
            new = [event for event in new if event.user_key not in erased]
            numbered = enumerate(new, next_number(connection, events.c.number))
            rows, insert = (
                [e._asdict() | {"number": n} for n, e in numbered],
                insert_new(connection, events),
            )
            if others := [row for row in rows if not row["placement"]]:
                connection.execute(insert, others)
            if clicks := [row for row in rows if row["placement"]]:
                added = connection.execute(
                    insert.returning(events.c.time, events.c.placement), clicks
                )
                ledger.count_clicks(connection, added.all())
            if sales := [sale for sale in sales if sale.buyer not in erased]:
                ledger.post(connection, sales)
            late = {e.user_key for e in new if e.placement and e.time < e.received_at}
            if (claimed := [e.order_key for e in new if e.order_key]) or late:
                ledger.credit_again(connection, late, claimed)
            for key in {event.user_key for event in new if event.from_browser}:
                own = (events.c.user_key == key) & events.c.from_browser
                beyond = select(events.c.number).where(own).order_by(events.c.number.desc())
                first = beyond.offset(MOST_FROM_BROWSERS).limit(1).scalar_subquery()
                connection.execute(delete(events).where(own, events.c.number <= first))

    def later_at_once(self, keys: tuple[bytes, ...], after: int) -> list[Any] | None:
        """`later` for one person with a few events, as rows. None if it needs the longer way."""
        sql, values = _few_events_sql(len(keys))
        values = values | {"after": after, "oldest": self._oldest()}
        values.update((f"keys_{number}", key) for number, key in enumerate(keys, 1))
        rows = self._database.at_once(sql, values)
        if rows is None or len(rows) >= FEW or any(item_id is None for _, item_id, *_ in rows):
            return None
        return [row[1:] for row in rows]

    def later(
        self, keys: set[bytes], after: int
    ) -> dict[bytes, list[tuple[str, str, float]] | None]:
        """Each user's events past a number: an item, a name and a time. None for an erased user."""
        values = {"keys": list(keys), "after": after, "oldest": self._oldest()}
        with self._database.reading() as connection:
            rows = connection.execute(_SOME, values).all()
            erased = {key for key, item_id, *_ in rows if item_id is None}
            if len(rows) >= MOST_READ:  # someone may have more than a request takes in
                erased = set(connection.scalars(_ERASED, values))
                rows = [
                    row
                    for key in keys
                    for query in _LATEST
                    for row in connection.execute(query, values | {"keys": [key]})
                ]
        found: dict[bytes, list[tuple[str, str, float]]] = {key: [] for key in keys}
        for key, item_id, name, moment in rows:
            found[key].append((item_id, name, moment))
        return {key: None if key in erased else own for key, own in found.items()}

    def for_training(self, sample: bool) -> Iterator[Sequence[Row[Any]]]:
        """Every event that has not expired, a batch of rows at a time."""
        wanted = select(*events.c["number", "user_key", "item_id", "event", "time", "from_browser"])
        wanted = wanted.where(events.c.received_at > self._oldest(), events.c.sample == sample)
        with self._database.reading() as connection:
            yield from connection.execute(wanted.execution_options(yield_per=2**17)).partitions()

    def any_real(self) -> bool:
        with self._database.reading() as connection:
            return bool(connection.scalar(select(events.c.number).where(~events.c.sample).limit(1)))

    def delete_expired(self) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(events).where(events.c.received_at <= self._oldest()))
            connection.execute(delete(order_lines).where(order_lines.c.time <= self._oldest()))

    def trim_visitors(self, days: float, most: int) -> None:
        """Anyone can be any number of visitors, so only so many of their events are kept."""
        theirs, oldest = select(events.c.number).where(_OF_VISITORS), time.time() - days * 86400
        with self._database.reading() as connection:
            # An event's number is about its time in microseconds, and that is what has an index.
            beyond = connection.scalar(
                theirs.order_by(events.c.number.desc()).offset(most).limit(1)
            )
            doomed = theirs.where(events.c.number <= max(beyond or 0, int(oldest * 1e6)))
            while numbers := list(connection.scalars(doomed.limit(2000))):
                connection.rollback()
                with self._database.transaction() as writing:
                    writing.execute(delete(events).where(events.c.number.in_(numbers)))

    def _oldest(self) -> float:
        return time.time() - self._seconds
