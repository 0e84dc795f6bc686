"""Posted events. A user appears only as a keyed hash."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, Row, bindparam, delete, literal, null, select, union_all

from easerve.state.database import Database, next_number
from easerve.state.tables import erased_users, events

MOST_FROM_BROWSERS = 1000  # events that are kept of one user: the latest
MOST_READ = 1000  # events of one user that a request takes in, beside what training saw

_KEYS: BindParameter[Any] = bindparam("keys", expanding=True)
_ERASED = select(erased_users.c.user_key).where(erased_users.c.user_key.in_(_KEYS))
_EVENTS = select(events.c.user_key, events.c.item_id, events.c.event, events.c.time).where(
    events.c.user_key.in_(_KEYS),
    events.c.number > bindparam("after"),
    # Written so that the index on this column is no temptation to the query planner.
    events.c.received_at + 0 > bindparam("oldest"),
)
_ERASED_OR_EVENTS = union_all(_ERASED.add_columns(null(), literal(""), null()), _EVENTS)
_SOME, _LATEST = (
    _ERASED_OR_EVENTS.limit(MOST_READ),
    _EVENTS.order_by(events.c.number.desc()).limit(MOST_READ),
)


class Event(NamedTuple):
    user_key: bytes
    digest: int  # equal for repeats of one event
    item_id: str
    event: str
    time: float
    received_at: float
    sample: bool  # about an item of the sample shop, and so kept out of real models
    from_browser: bool  # posted with a token, not with the key


class Events:
    def __init__(self, database: Database, days: float) -> None:
        self._database, self._seconds = database, days * 86400

    def add(self, new: Sequence[Event]) -> None:
        """On disk when this returns. Repeats, and the events of erased users, are left out."""
        with self._database.transaction() as connection:
            erased = set(connection.scalars(_ERASED, {"keys": list({e.user_key for e in new})}))
            numbered = enumerate(new, next_number(connection, events.c.number))
            if rows := [
                e._asdict() | {"number": n} for n, e in numbered if e.user_key not in erased
            ]:
                connection.execute(self._database.insert_new(events), rows)
            for key in {event.user_key for event in new if event.from_browser}:
                own = (events.c.user_key == key) & events.c.from_browser
                beyond = select(events.c.number).where(own).order_by(events.c.number.desc())
                first = beyond.offset(MOST_FROM_BROWSERS).limit(1).scalar_subquery()
                connection.execute(delete(events).where(own, events.c.number <= first))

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
                    r for key in keys for r in connection.execute(_LATEST, values | {"keys": [key]})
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

    def _oldest(self) -> float:
        return time.time() - self._seconds
