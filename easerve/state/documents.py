"""Single named values: the training recipe, and the secret that user ids are hashed under."""

import secrets
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from easerve.state.database import Database
from easerve.state.tables import documents


def stored_recipe(database: Database) -> dict[str, Any] | None:
    with database.transaction() as connection:
        return _get(connection, "recipe")


def store_recipe(database: Database, recipe: dict[str, Any]) -> None:
    with database.transaction() as connection:
        _put(connection, "recipe", recipe)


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
