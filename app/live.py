"""The model being served: the registry's current version, with the item changes laid over it."""

import logging
import os
import threading
import time
from contextlib import suppress

from pydantic import TypeAdapter

from app.problems import Problem
from easerve.errors import EaserveError
from easerve.model.changes import Change, changed
from easerve.model.version import Model
from easerve.registry import Registry
from easerve.settings import Settings
from easerve.state.changes import changes_since
from easerve.state.database import Database

RETRY_SECONDS = 10
MARK_SECONDS = 60
_SAVED = TypeAdapter(tuple[dict[str, Change], int])
log = logging.getLogger(__name__)


class LiveModel:
    def __init__(self, settings: Settings, registry: Registry, database: Database) -> None:
        self.model: Model | None = None
        self.changes: dict[str, Change] = {}
        self._registry, self._database = registry, database
        self._saved = settings.home / "item-changes.json"
        self._version: Model | None = None
        self._revision: int | None = None  # None until the changes are known
        self._retry_at: dict[str, float] = {}
        self._mark_at = 0.0
        self._composing, self._reading = threading.Lock(), threading.Lock()

    def require(self) -> Model:
        """A request calls this once and keeps the result, so it never mixes two versions."""
        if self.model is None:
            raise Problem(503, "no_model", "No model is loaded yet. Run `easerve train`.")
        return self.model

    def read_model(self) -> None:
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
        model = self._registry.load(version, resident=True)
        model.warm_up()
        del self._retry_at[version]
        self._version, self._mark_at = model, 0.0
        self._compose()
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

    def read_changes(self) -> None:
        """A copy in the home keeps hidden items hidden if a restart finds the database down."""
        with self._reading:
            try:
                new, revision = changes_since(self._database, self._revision or 0)
            except EaserveError:
                if self._revision is None and self._saved.exists():
                    self.changes, self._revision = _SAVED.validate_json(self._saved.read_bytes())
                    self._compose()
                raise
            if revision != self._revision:
                self.changes, self._revision = self.changes | new, revision
                self._compose()
                self._save(revision)

    def _compose(self) -> None:
        with self._composing:
            if self._version and self._revision is not None:
                revision = str(self._revision)
                model = changed(self._version, self.changes, revision)
                model.recommend(history=model.catalogue.ids[:1])  # builds its ranker
                self.model = model

    def _save(self, revision: int) -> None:
        draft = self._saved.with_suffix(f".{os.getpid()}")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_SAVED.dump_json((self.changes, revision)))
            draft.replace(self._saved)
        except OSError as error:
            log.warning("Cannot save a copy of the item changes: %s", error)
