"""The rows of a SQL query."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlalchemy import Result, create_engine, make_url
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.pool import NullPool

from easerve.errors import DataError
from trainer.read.formats.records import as_array
from trainer.read.formats.table import BATCH_ROWS, Batch, Table, numbered
from trainer.source import Source


def open_query(source: Source) -> Table:
    def batches(wanted: list[str]) -> Iterator[Batch]:
        with _running(source) as result:
            parts = (
                zip(*rows, strict=True) for rows in result.columns(*wanted).partitions(BATCH_ROWS)
            )
            yield from numbered(
                pa.record_batch(list(map(as_array, part)), wanted) for part in parts
            )

    with _running(source) as result:
        return Table("the query", list(result.keys()), batches)


@contextmanager
def _running(source: Source) -> Iterator[Result[Any]]:
    """Nothing is ever committed, so the query cannot change the database."""
    url = make_url(source.location)
    if password := os.environ.get(source.password_variable):
        url = url.set(password=password)
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise DataError(f"There is no SQLite database at {url.database}.")
    any_thread = {"check_same_thread": False} if url.get_backend_name() == "sqlite" else {}
    try:
        with create_engine(
            url, poolclass=NullPool, connect_args=any_thread
        ).connect() as connection:
            options = {"stream_results": True, "no_parameters": True}
            with connection.exec_driver_sql(
                source.query or "", execution_options=options
            ) as result:
                yield result
    except ImportError as error:
        raise DataError(
            f"The database's driver, {error.name}, is missing. For PostgreSQL, install the "
            "postgres extra."
        ) from None
    except SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).strip()
        cause = cause.replace(password, "***") if password else cause
        hint = f" The password is read from {source.password_variable}." * ("password" in cause)
        raise DataError(f"The query failed: {cause}.{hint}") from None
