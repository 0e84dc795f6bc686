"""A published model in Python, with no server."""

from dataclasses import replace
from pathlib import Path

from easerve.errors import ModelError
from easerve.model import Model
from easerve.registry.registry import Registry
from easerve.registry.upgrade import ensure_catalogue
from easerve.settings import Settings, load_settings
from easerve.state.catalogue import edits_since, read_head, read_listing
from easerve.state.database import Database
from easerve.state.placements import read_placements


def load(home: str | Path | None = None) -> Model:
    """The current version, with the catalogue as it stands."""
    settings = load_settings(home=home)
    try:
        return _load(settings)
    except OSError as error:
        raise ModelError(f"{settings.home} cannot be used as a home: {error}") from error


def _load(settings: Settings) -> Model:
    registry = Registry(settings)
    version = registry.load()
    with Database(settings) as database:
        ensure_catalogue(registry, database)
        with database.reading() as connection:
            edits, revision = edits_since(connection)
            current = read_head(connection).current
            listing = read_listing(connection, current) if current else None
            placements = read_placements(connection)
    return replace(Model.of(version, listing).edited(edits, str(revision)), placements=placements)
