"""The connection to the state database: SQLite in the home, or PostgreSQL."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from sqlalchemy import (
    URL,
    Column,
    Connection,
    Engine,
    Insert,
    Select,
    Table,
    bindparam,
    create_engine,
    event,
    func,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import SQLAlchemyError
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from easerve.errors import SettingsError, StateError
from easerve.settings import Settings

# Writers take turns on both systems. Each read-then-write is then atomic, and events become
# visible in the order of their numbers.
_WRITE_LOCK = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": "SELECT set_config('lock_timeout', '30s', true), pg_advisory_xact_lock(7401)",
}
_SNAPSHOT = {"sqlite": "BEGIN", "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"}


class Database:
    """It connects, and migrates the tables, on first use."""

    def __init__(self, where: Settings | Path) -> None:
        """The state that these settings name, or a SQLite file."""
        if isinstance(where, Settings) and where.database_url:
            self._engine = _postgres(where.database_url.get_secret_value())
        else:
            self._engine = _sqlite(where if isinstance(where, Path) else where.home / "state.db")
        self._is_migrated = self._is_closed = False
        self._reader: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        if self._reader:
            self._reader.close()
        self._engine.pool.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                if not self._is_migrated:
                    self._migrate(connection)
                yield connection
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).strip()
            raise StateError(f"The state database cannot be used: {cause}") from error
        finally:
            if self._is_closed:  # a thread's work can outlast the task that awaited it
                self._engine.pool.dispose()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.reading() as connection, _locked(connection):
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every read sees one moment, and no writer waits."""
        with self.reading() as connection, connection.begin():
            connection.exec_driver_sql(_SNAPSHOT[connection.dialect.name])
            yield connection

    def at_once(self, sql: str, values: dict[str, Any]) -> list[Any] | None:
        """A read that never waits, for one thread only. None where it would have to."""
        if self._engine.name != "sqlite" or not self._is_migrated or self._is_closed:
            return None
        try:
            path = self._engine.url.database or ""
            self._reader = self._reader or sqlite3.connect(path, timeout=0, check_same_thread=False)
            return self._reader.execute(sql, values).fetchall()
        except sqlite3.Error:
            return None

    def empty_log(self) -> bool:
        """Deleted rows stay readable in SQLite's log until this. False if a read prevents it."""
        if self._engine.name != "sqlite":
            return True
        with self.reading() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout=500")  # writers wait meanwhile
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql("PRAGMA busy_timeout=30000")

    @contextmanager
    def counting(self) -> Iterator[Connection]:
        """For writes that read nothing first. On PostgreSQL they do not wait for other writers."""
        with self.reading() as connection, connection.begin():
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql(_WRITE_LOCK["sqlite"])
            yield connection

    def _migrate(self, connection: Connection) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "easerve.state:migrations")
        with _MIGRATING, _locked(connection):
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise StateError(
                    "The state database was written by a newer easerve. Upgrade this one."
                ) from error
        self._is_migrated = True


def _insert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(table)


def insert_new(connection: Connection, table: Table) -> Insert:
    """An insert that passes over rows which are there already."""
    return _insert(connection, table).on_conflict_do_nothing()


def upsert(connection: Connection, table: Table, rows: list[dict[str, Any]], adding: bool) -> None:
    """A row that is there already is replaced or, if `adding`, has these values added."""
    if rows:
        insert = _insert(connection, table)
        others = (column for column in table.columns if not column.primary_key)
        new = {
            c.name: c + insert.excluded[c.name] if adding else insert.excluded[c.name]
            for c in others
        }
        connection.execute(
            insert.on_conflict_do_update(index_elements=table.primary_key, set_=new), rows
        )


def select_in(
    connection: Connection, query: Select[Any], column: Column[Any], values: Iterable[Any]
) -> list[Any]:
    """The rows whose column has one of however many values."""
    wanted, query = list(values), query.where(column.in_(bindparam("wanted", expanding=True)))
    parts = (wanted[start : start + 2000] for start in range(0, len(wanted), 2000))
    return [row for part in parts for row in connection.execute(query, {"wanted": part})]


def next_number(connection: Connection, column: Column[int]) -> int:
    """Above all in the column, and taken from the clock.

    A restored backup would otherwise hand out numbers again that a model or a cache has seen.
    """
    return max((connection.scalar(select(func.max(column))) or 0) + 1, time.time_ns() // 1000)


_MIGRATING = threading.Lock()  # Alembic keeps its context in module globals


@contextmanager
def _locked(connection: Connection) -> Iterator[None]:
    with connection.begin():
        connection.exec_driver_sql(_WRITE_LOCK[connection.dialect.name])
        yield


def _postgres(url: str) -> Engine:
    # PgBouncer refuses options at start-up, and can lose a prepared statement between transactions.
    waits = {"connect_timeout": 3, "tcp_user_timeout": 5000, "prepare_threshold": None}
    try:
        return create_engine(url, pool_pre_ping=True, connect_args=waits, hide_parameters=True)
    except ImportError:
        raise SettingsError("EASERVE_DATABASE_URL needs the postgres extra.") from None
    except (SQLAlchemyError, ValueError):
        raise SettingsError(
            "EASERVE_DATABASE_URL must look like postgresql://user:password@host/database."
        ) from None


def _sqlite(path: Path) -> Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)  # it holds the secret that user ids are hashed under
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"isolation_level": None, "timeout": 30},
        hide_parameters=True,
    )
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


# Two processes that switch a new database to WAL at once get SQLITE_BUSY without any wait.
@retry(
    retry=retry_if_exception_type(sqlite3.OperationalError),
    stop=stop_after_delay(2),
    wait=wait_fixed(0.02),
    reraise=True,
)
def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
