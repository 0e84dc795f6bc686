"""The model being served: the registry's current version, joined to the stored catalogue."""

import logging
import threading
import time
from contextlib import suppress

from app.catalogue.following import FollowedCatalogue
from app.http.problems import Problem
from easerve.catalogue.edits import Edits
from easerve.errors import EaserveError, StateError
from easerve.model import Model
from easerve.registry.registry import Registry
from easerve.registry.upgrade import ensure_catalogue
from easerve.registry.version import Version
from easerve.settings import Settings
from easerve.state.database import Database

RETRY_SECONDS = 10
MARK_SECONDS = 60
log = logging.getLogger(__name__)


class Serving:
    def __init__(self, settings: Settings, registry: Registry, database: Database) -> None:
        self.model: Model | None = None
        self.beside: dict[str, Model] = {}  # other versions, by name
        self._registry, self._database = registry, database
        self._catalogue = FollowedCatalogue(database, settings.home / "catalogue")
        self._version: Version | None = None
        self._retry_at: dict[str, float] = {}
        self._mark_at = 0.0
        self._lock = threading.Lock()

    def require(self) -> Model:
        """A request calls this once and keeps the result, so it never mixes two versions."""
        if self.model is None:
            raise Problem(503, "no_model", "No model is loaded yet. Run `easerve train`.")
        return self.model

    def read_version(self) -> None:
        """If the current version cannot be had, a service that has none takes the last good one."""
        try:
            self._serve(self._registry.current())
        except (EaserveError, OSError):
            if self._version is None:
                self._serve_an_earlier_one()
            raise
        finally:
            self._renew_mark()

    def _serve(self, version: str | None) -> None:
        if version is None or (self._version and self._version.manifest.version == version):
            return
        if time.monotonic() < self._retry_at.get(version, 0):
            return
        self._retry_at[version] = time.monotonic() + RETRY_SECONDS
        loaded = self._registry.load(version, resident=True)
        with suppress(EaserveError):
            ensure_catalogue(self._registry, self._database)
            with self._database.transaction():
                pass  # waits for the release that named this version to commit its listing too
        self._version, self._mark_at = loaded, 0.0
        with suppress(StateError):  # the catalogue's own poll reports that
            self.read_catalogue()
        del self._retry_at[version]
        log.info("Serving model %s", version)

    def _serve_an_earlier_one(self) -> None:
        versions = [self._registry.last_good()]
        with suppress(EaserveError, OSError):
            versions += self._registry.pointer().earlier
        for version in versions:
            with suppress(EaserveError, OSError):
                if self._version is None:
                    self._serve(version)

    def _renew_mark(self) -> None:
        if self._version and time.monotonic() > self._mark_at:
            self._mark_at = time.monotonic() + MARK_SECONDS
            with suppress(EaserveError, OSError):
                self._registry.mark_in_use(self._version.manifest.version)
                self._registry.tidy()

    def read_catalogue(self) -> None:
        with self._lock:
            catalogue, new = self._catalogue, {}
            try:
                new = catalogue.read()
            except EaserveError:
                if not catalogue.is_known:
                    catalogue.read_copy()
                raise
            finally:
                if self._version and catalogue.is_known:
                    self.model = self._join(self._version, self.model, new)
                    self.beside = {
                        name: self._join(model.version, model, new)
                        for name, model in self.beside.items()
                    }

    def keep_beside(self, versions: set[str]) -> None:
        """Hold these versions too, for the arms of experiments."""
        if self.model is None or versions == self.beside.keys():
            return
        loaded = {
            name: self._registry.load(name, resident=True) for name in versions - self.beside.keys()
        }
        with self._lock:
            kept = {name: model for name, model in self.beside.items() if name in versions}
            self.beside = kept | {name: self._join(one, None, {}) for name, one in loaded.items()}

    def _join(self, version: Version, before: Model | None, new: Edits) -> Model:
        catalogue = self._catalogue
        before = before if before and before.version is version else None
        if before and not new and before.revision == catalogue.revision:
            return before
        # A model that has missed some edits, as after a failure, is built afresh.
        if before and new and before.revision == catalogue.previous_revision:
            model = before.edited(new, catalogue.revision)
            model.rules  # noqa: B018  (built here, so that no request waits for them)
            if type(model.scorer) is not type(before.scorer):
                model.warm_up()
        else:
            model = Model.of(version, catalogue.listing).edited(catalogue.edits, catalogue.revision)
            model.warm_up()
        return model
