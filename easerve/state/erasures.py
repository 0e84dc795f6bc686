"""The users who have been erased, by their keys."""

from sqlalchemy import Connection, delete, func, select

from easerve.activity.users import as_keys
from easerve.arrays import Array, spans
from easerve.state import ledger
from easerve.state.database import Database, insert_new
from easerve.state.links import families, visitors_of
from easerve.state.tables import assignments, erased_users, events, links


def erase(database: Database, keys: list[bytes]) -> set[bytes]:
    """Delete all that is held on them, and bar later events. Returns the keys that had any."""
    with database.transaction() as connection:
        known = erase_in(connection, keys)
    database.empty_log()
    return known


def erase_in(connection: Connection, keys: list[bytes]) -> set[bytes]:
    """The visitors that were merged into a user go with them, but not the other way round."""
    known: set[bytes] = set()
    keys = [*keys, *visitors_of(connection, keys)]
    for part in spans(len(keys), 1000):
        own, erased = events.c.user_key.in_(keys[part]), set(keys[part])
        known.update(connection.scalars(select(events.c.user_key).where(own).distinct()))
        known.update(
            connection.scalars(select(links.c.user_key).where(links.c.user_key.in_(erased)))
        )
        connection.execute(insert_new(connection, erased_users), [{"user_key": k} for k in erased])
        clicks = select(events.c.time, events.c.placement).where(
            own, events.c.placement.is_not(None)
        )
        ledger.count_clicks(connection, connection.execute(clicks).all(), -1)
        with ledger.settling(
            connection, ledger.orders_of(connection, families(connection, erased))
        ) as lines:
            connection.execute(delete(events).where(own))
            connection.execute(delete(assignments).where(assignments.c.user_key.in_(erased)))
            for column in (links.c.user_key, links.c.other_key):
                connection.execute(delete(links).where(column.in_(erased)))
            for key, line in list(lines.items()):
                line.placement = line.clicked_at = None
                if line.claimer in erased:
                    line.claimer = None
                    line.told.pop("claimed_at", None)
                if line.buyer in erased:
                    del lines[key]
    return known


def erased_keys(database: Database) -> Array:
    with database.reading() as connection:
        return as_keys(connection.scalars(select(erased_users.c.user_key)))


def count_erased(database: Database) -> int:
    with database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(erased_users)) or 0
