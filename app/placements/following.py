"""This process's view of the placements. A copy in the home serves if the database is down."""

import logging
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from easerve.errors import StateError
from easerve.recommend.experiments import Experiment
from easerve.recommend.placements import Placement, find_placement
from easerve.registry.stores import Folder
from easerve.state.database import Database
from easerve.state.experiments import read_experiments
from easerve.state.placements import placements_revision, read_placements

COPY = "placements.json"
_FORM = TypeAdapter(dict[str, Placement])
log = logging.getLogger(__name__)


class Running(NamedTuple):
    experiment: Experiment
    placements: dict[str, Placement]  # by arm


class FollowedPlacements:
    def __init__(self, database: Database, folder: Path) -> None:
        self.placements: dict[str, Placement] = {}
        self.running: dict[str, Running] = {}  # by placement
        self._database, self._folder, self._lock = database, folder, threading.Lock()
        self._revision: str | None = None
        with suppress(OSError, ValueError):
            self.placements = _FORM.validate_json((folder / COPY).read_bytes())

    def find(self, name: str) -> Placement | None:
        if self._revision is None and name not in self.placements:
            raise StateError("The placements have not been read yet.")
        return find_placement(self.placements, name)

    @property
    def versions(self) -> set[str]:
        """Those that arms name."""
        arms = (arm for one in self.running.values() for arm in one.experiment.arms.values())
        return {arm.version for arm in arms if arm.version}

    def read(self) -> None:
        with self._lock:
            with self._database.reading() as connection:
                if (revision := placements_revision(connection)) == self._revision:
                    return
                placements, experiments = read_placements(connection), read_experiments(connection)
            self.placements, self._revision = placements, revision
            self.running = {
                e.placement: Running(
                    e, {n: arm.over(placements[e.placement]) for n, arm in e.arms.items()}
                )
                for e in experiments.values()
                if not e.stopped_at and e.placement in placements
            }
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                Folder(self._folder).write(
                    COPY, _FORM.dump_json(self.placements, exclude_unset=True)
                )
            except OSError as error:
                log.warning("Cannot save a copy of the placements: %s", error)
