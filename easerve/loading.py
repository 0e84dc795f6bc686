"""A published model in Python, with no server."""

from pathlib import Path

from easerve.model.changes import changed
from easerve.model.version import Model
from easerve.registry import Registry
from easerve.settings import load_settings
from easerve.state.changes import changes_since
from easerve.state.database import Database


def load(home: str | Path | None = None) -> Model:
    """The current version, with the item changes made so far."""
    settings = load_settings(home=home)
    model = Registry(settings).load()
    with Database(settings) as database:
        changes, revision = changes_since(database)
    return changed(model, changes, str(revision))
