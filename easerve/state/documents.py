"""Single named values: the recipe, the schedule's place, and the hashing secret."""

import secrets
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from easerve.state.database import Database
from easerve.state.tables import documents


def stored_recipe(database: Database) -> dict[str, Any] | None:
    with database.reading() as connection:
        return _get(connection, "recipe")


def propose_recipe(database: Database, version: str, recipe: dict[str, Any]) -> None:
    """It becomes the recipe if this version is the next one made current."""
    with database.transaction() as connection:
        _put(connection, "proposal", {"version": version, "recipe": recipe})


def adopt_recipe(connection: Connection, version: str) -> None:
    proposal = _get(connection, "proposal")
    if proposal and proposal["version"] == version:
        _put(connection, "recipe", proposal["recipe"])


def is_due(database: Database, scheduled_at: float) -> bool:
    """True once for each time on the schedule, however many workers ask, but for the first."""
    with database.transaction() as connection:
        last = _get(connection, "scheduled_at")
        if last is None or last < scheduled_at:
            _put(connection, "scheduled_at", scheduled_at)
    return last is not None and last < scheduled_at


def user_secret(database: Database) -> bytes:
    """Made on first use. It is not derived from the API key, so it survives a change of key."""
    with database.transaction() as connection:
        secret = _get(connection, "user_secret")
        if secret is None:
            secret = secrets.token_hex(32)
            _put(connection, "user_secret", secret)
    return bytes.fromhex(secret)


def _get(connection: Connection, name: str) -> Any:
    return connection.scalar(select(documents.c.value).where(documents.c.name == name))


def _put(connection: Connection, name: str, value: Any) -> None:
    connection.execute(delete(documents).where(documents.c.name == name))
    connection.execute(insert(documents).values(name=name, value=value))
