"""Single named values: the hashing secret, the schedule's place, and the like."""

import secrets
import tempfile
import time
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from easerve.errors import StateError
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.tables import documents


def is_due(database: Database, scheduled_at: float) -> bool:
    """True once for each time on the schedule, however many workers ask.

    The very first call only notes the time, so that a new installation does not retrain at once.
    """
    with database.transaction() as connection:
        last = get_document(connection, "scheduled_at")
        if last is None or last < scheduled_at:
            put_document(connection, "scheduled_at", scheduled_at)
    return last is not None and last < scheduled_at


def takes_writes(database: Database, settings: Settings) -> bool:
    """SQLite can go on writing for a while into room that it has, so its folder is tried too."""
    try:
        if not settings.database_url:
            with tempfile.TemporaryFile(dir=settings.home, buffering=0) as file:
                if file.write(bytes(2**16)) < 2**16:
                    return False
        with database.transaction() as connection:
            put_document(connection, "probed_at", time.time())
    except (OSError, StateError):
        return False
    return True


def user_secret(database: Database) -> bytes:
    """Made on first use. It is not derived from the API key, so it survives a change of key."""
    with database.transaction() as connection:
        secret = get_document(connection, "user_secret")
        if secret is None:
            secret = secrets.token_hex(32)
            put_document(connection, "user_secret", secret)
    return bytes.fromhex(secret)


def get_document(connection: Connection, name: str) -> Any:
    return connection.scalar(select(documents.c.value).where(documents.c.name == name))


def put_document(connection: Connection, name: str, value: Any) -> None:
    connection.execute(delete(documents).where(documents.c.name == name))
    connection.execute(insert(documents).values(name=name, value=value))
