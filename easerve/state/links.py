"""Keys that name one person: a visitor who has signed in, or an address beside a customer's id."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, select, update

from easerve.errors import ConflictError, RequestError
from easerve.state.database import next_number, select_in, upsert
from easerve.state.tables import events, links

MOST_FROM_BROWSERS = 20  # visitors that a user's browsers have merged: the latest


def families(connection: Connection, keys: Iterable[bytes]) -> dict[bytes, frozenset[bytes]]:
    """For each key, and each that is linked to one: all the keys of that person."""
    found = {key: frozenset([key]) for key in keys}
    new, pairs = set(found), select(links.c.other_key, links.c.user_key)
    while new:
        sides = (select_in(connection, pairs, column, new) for column in pairs.selected_columns)  # type: ignore[arg-type]
        rows = [row for side in sides for row in side]
        new = {key for row in rows for key in row} - found.keys()
        for first, second in rows:
            if second not in found.get(first, ()):
                family = found.get(first, frozenset([first])) | found.get(second, {second})
                found |= dict.fromkeys(family, family)
    return found


def visitors_of(connection: Connection, keys: Iterable[bytes]) -> list[bytes]:
    merged = select(links.c.other_key).where(links.c.is_merge)
    return [key for (key,) in select_in(connection, merged, links.c.user_key, keys)]


def merges(connection: Connection) -> dict[bytes, bytes]:
    """Each merged visitor's user."""
    rows = connection.execute(select(links.c.other_key, links.c.user_key).where(links.c.is_merge))
    return dict(rows.all())


def merge(connection: Connection, user: bytes, visitor: bytes, from_browser: bool) -> None:
    """The user gains the visitor's events. The visitor gains nothing, and is merged only once."""

    def owner(key: bytes) -> bytes | None:
        own = (links.c.other_key == key) & links.c.is_merge
        return connection.scalar(select(links.c.user_key).where(own))

    user = owner(user) or user
    if user == visitor:
        raise RequestError("invalid_request", "user_id and visitor_id name the same user.")
    if before := owner(visitor):
        if before in families(connection, [user])[user]:
            return
        raise ConflictError(
            "already_merged", "This visitor belongs to another user. Make a new one."
        )
    number = next_number(connection, events.c.number)
    theirs = (links.c.user_key == visitor) & links.c.is_merge
    connection.execute(update(links).where(theirs).values(user_key=user, number=number))
    row = {"other_key": visitor, "user_key": user, "is_merge": True, "number": number}
    upsert(connection, links, [row], adding=False)
    connection.execute(
        update(events).where(events.c.user_key == visitor).values(from_visitor=False)
    )
    if from_browser:
        own = select(links.c.other_key).where(links.c.user_key == user, links.c.is_merge)
        old = list(
            connection.scalars(own.order_by(links.c.number.desc()).offset(MOST_FROM_BROWSERS))
        )
        connection.execute(delete(events).where(events.c.user_key.in_(old), events.c.from_browser))
        connection.execute(delete(links).where(links.c.other_key.in_(old)))
