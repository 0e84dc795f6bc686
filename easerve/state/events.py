"""Events, and erased users. A user appears only as a keyed hash."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, Row, bindparam, delete, literal, null, select, union_all

from easerve.state.database import Database, next_number
from easerve.state.tables import erased_users, events

_KEYS: BindParameter[Any] = bindparam("keys", expanding=True)
_ERASED = select(erased_users.c.user_key).where(erased_users.c.user_key.in_(_KEYS))
_LATER = union_all(
    select(events.c.user_key, events.c.item_id, events.c.event, events.c.time).where(
        events.c.user_key.in_(_KEYS),
        events.c.number > bindparam("after"),
        events.c.received_at > bindparam("oldest"),
    ),
    _ERASED.add_columns(null(), literal(""), null()),
)


class Event(NamedTuple):
    user_key: bytes
    digest: int  # equal for repeats of one event
    item_id: str
    event: str
    time: float
    received_at: float
    sample: bool  # about an item of the sample shop, and so kept out of real models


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

    def later(self, keys: list[bytes], after: int) -> list[list[Row[Any]] | None]:
        """Each user's events past a number. None for an erased user."""
        values = {"keys": list(set(keys)), "after": after, "oldest": self._oldest()}
        found: dict[bytes, list[Row[Any]]] = {key: [] for key in keys}
        with self._database.reading() as connection:
            for row in connection.execute(_LATER, values):
                found[row.user_key].append(row)
        return [None if any(r.item_id is None for r in found[k]) else found[k] for k in keys]

    def for_training(self, sample: bool) -> Iterator[Sequence[Row[Any]]]:
        """Every event that has not expired, a batch of rows at a time."""
        wanted = select(*events.c["number", "user_key", "item_id", "event", "time"])
        wanted = wanted.where(events.c.received_at > self._oldest(), events.c.sample == sample)
        with self._database.reading() as connection:
            yield from connection.execute(wanted.execution_options(yield_per=2**17)).partitions()

    def any_real(self) -> bool:
        with self._database.reading() as connection:
            return bool(connection.scalar(select(events.c.number).where(~events.c.sample).limit(1)))

    def erase(self, keys: list[bytes]) -> None:
        with self._database.transaction() as connection:
            rows = [{"user_key": key} for key in keys]
            connection.execute(self._database.insert_new(erased_users), rows)
            connection.execute(delete(events).where(events.c.user_key.in_(keys)))

    def erased(self) -> list[bytes]:
        with self._database.reading() as connection:
            return list(connection.scalars(select(erased_users.c.user_key)))

    def delete_expired(self) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(events).where(events.c.received_at <= self._oldest()))

    def _oldest(self) -> float:
        return time.time() - self._seconds
