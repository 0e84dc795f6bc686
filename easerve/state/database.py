"""The connection to the state database: SQLite in the home, migrated when it opens."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from easerve.errors import StateError


class Database:
    def __init__(self, home: Path) -> None:
        home.mkdir(parents=True, exist_ok=True)
        path = home / "state.db"
        if not path.exists():
            path.touch(mode=0o600)  # it holds the secret that user ids are hashed under
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": 30},
        )
        event.listen(self._engine, "connect", _use_write_ahead_log)
        # Taking the write lock up front makes each read-then-write transaction atomic.
        event.listen(self._engine, "begin", lambda link: link.exec_driver_sql("BEGIN IMMEDIATE"))

    def __enter__(self) -> Self:
        try:
            self._migrate()
        except BaseException:
            self._engine.dispose()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise StateError(f"The state database cannot be used: {error.orig}") from error

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "easerve.state:migrations")
        with self.transaction() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise StateError(
                    "The state database was written by a newer easerve. Upgrade this one."
                ) from error


# Two processes that switch a new database to WAL at once get SQLITE_BUSY without any wait.
@retry(
    retry=retry_if_exception_type(sqlite3.OperationalError),
    stop=stop_after_delay(2),
    wait=wait_fixed(0.02),
    reraise=True,
)
def _use_write_ahead_log(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
