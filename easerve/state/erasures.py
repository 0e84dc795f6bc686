"""The users who have been erased, by their keys."""

from sqlalchemy import delete, func, select

from easerve.activity.users import as_keys
from easerve.arrays import Array, spans
from easerve.state.database import Database
from easerve.state.tables import erased_users, events


def erase(database: Database, keys: list[bytes]) -> set[bytes]:
    """Delete their events, and bar later ones. Returns the keys that had any."""
    known: set[bytes] = set()
    with database.transaction() as connection:
        for part in spans(len(keys), 1000):
            own = events.c.user_key.in_(keys[part])
            known.update(connection.scalars(select(events.c.user_key).where(own).distinct()))
            connection.execute(
                database.insert_new(erased_users), [{"user_key": k} for k in keys[part]]
            )
            connection.execute(delete(events).where(own))
    database.empty_log()
    return known


def erased_keys(database: Database) -> Array:
    with database.reading() as connection:
        return as_keys(connection.scalars(select(erased_users.c.user_key)))


def count_erased(database: Database) -> int:
    with database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(erased_users)) or 0
