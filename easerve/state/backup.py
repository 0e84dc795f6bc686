"""Copy the state to a SQLite file and back, whichever database holds it."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, delete, insert, select

from easerve.catalogue.edits import Edit
from easerve.errors import StateError
from easerve.settings import Settings
from easerve.state.catalogue import edits_since, write_edits
from easerve.state.database import Database
from easerve.state.documents import get_document
from easerve.state.erasures import erase_in
from easerve.state.tables import erased_users, item_changes, listings, metadata


def back_up(settings: Settings, path: Path) -> None:
    """Of one moment, while services go on. The file appears only once it is whole."""
    own = settings.home / "state.db"
    if not settings.database_url and not own.exists():
        raise StateError(f"There is no state in {settings.home}. Set EASERVE_HOME, or give --home.")
    if path.is_dir() or path.resolve() == own.resolve():
        raise StateError(f"{path} cannot take the backup. Name a file elsewhere.")
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / "state.db"
        with Database(settings) as source, Database(draft) as copy:
            with source.snapshot() as reading, copy.transaction() as writing:
                _copy(reading, writing)
            copy.empty_log()
        draft.replace(path)


def restore(settings: Settings, path: Path) -> None:
    """All of it or none. Anyone who was erased since the backup stays erased."""
    _check_is_backup(path)
    settings.home.mkdir(parents=True, exist_ok=True)
    if not settings.database_url and not _is_sound(own := settings.home / "state.db"):
        for part in settings.home.glob(f"{own.name}*"):
            part.replace(part.with_name(f"damaged-{part.name}"))
    with TemporaryDirectory(dir=settings.home) as folder:
        copy = Path(shutil.copyfile(path, Path(folder) / "state.db"))  # to be migrated
        with Database(copy) as source, Database(settings) as target:
            with source.snapshot() as reading, target.transaction() as writing:
                is_same = get_document(reading, "user_secret") == get_document(
                    writing, "user_secret"
                )
                erased = list(writing.scalars(select(erased_users))) if is_same else []
                taken_back = dict.fromkeys(writing.scalars(select(item_changes.c.item_id)), Edit())
                _copy(reading, writing)
                erase_in(writing, erased)
                # Under a new revision, so that running services and caches follow.
                write_edits(writing, taken_back | edits_since(writing)[0])
            target.empty_log()


def _copy(source: Connection, target: Connection) -> None:
    for table in metadata.sorted_tables:
        target.execute(delete(table))
        at_once = 1 if table is listings else 10_000
        for rows in (
            source.execute(select(table).execution_options(yield_per=at_once))
            .mappings()
            .partitions()
        ):
            target.execute(insert(table), list(map(dict, rows)))


def _check_is_backup(path: Path) -> None:
    if not path.is_file() or not _is_sound(path, "immutable=1", "select count(*) from events"):
        raise StateError(f"{path} is not a whole backup of easerve's state. Nothing was changed.")


def _is_sound(path: Path, mode: str = "mode=ro", query: str = "select 1") -> bool:
    if not path.exists():
        return True
    uri = f"{path.absolute().as_uri()}?{mode}"
    with (
        suppress(sqlite3.DatabaseError),
        closing(sqlite3.connect(uri, uri=True, timeout=30)) as file,
    ):
        return bool(file.execute(query)) and file.execute("PRAGMA quick_check").fetchone() == (
            "ok",
        )
    return False
