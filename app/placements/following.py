"""This process's view of the placements. A copy in the home serves if the database is down."""

import logging
import threading
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from easerve.errors import StateError
from easerve.recommend.placements import Placement, find_placement
from easerve.registry.stores import Folder
from easerve.state.database import Database
from easerve.state.placements import placements_revision, read_placements

COPY = "placements.json"
_FORM = TypeAdapter(dict[str, Placement])
log = logging.getLogger(__name__)


class FollowedPlacements:
    def __init__(self, database: Database, folder: Path) -> None:
        self.placements: dict[str, Placement] = {}
        self._database, self._folder, self._lock = database, folder, threading.Lock()
        self._revision: str | None = None
        with suppress(OSError, ValueError):
            self.placements = _FORM.validate_json((folder / COPY).read_bytes())

    def find(self, name: str) -> Placement | None:
        if self._revision is None and name not in self.placements:
            raise StateError("The placements have not been read yet.")
        return find_placement(self.placements, name)

    def read(self) -> None:
        with self._lock:
            with self._database.reading() as connection:
                if (revision := placements_revision(connection)) == self._revision:
                    return
                self.placements, self._revision = read_placements(connection), revision
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                Folder(self._folder).write(
                    COPY, _FORM.dump_json(self.placements, exclude_unset=True)
                )
            except OSError as error:
                log.warning("Cannot save a copy of the placements: %s", error)
