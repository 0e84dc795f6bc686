"""Decide which version is current. Each decision holds the state database's write lock."""

from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel

from easerve.errors import ModelError, RejectedError
from easerve.registry.versions import Pointer, Registry
from easerve.state.database import Database
from easerve.state.documents import adopt_recipe

MOST_EARLIER = 20


class VersionSummary(BaseModel):
    version: str
    kind: str
    trained_at: datetime
    sample: bool
    counts: dict[str, int]
    metrics: dict[str, float]
    rejected: list[str]


class Versions(BaseModel):
    current: str | None
    held: bool
    versions: list[VersionSummary]


class Releases:
    def __init__(self, registry: Registry, database: Database) -> None:
        self._registry, self._database = registry, database

    def overview(self) -> Versions:
        pointer = self._registry.pointer()
        summaries = [VersionSummary.model_validate(dict(m)) for m in self._registry.manifests()]
        return Versions(current=pointer.version, held=pointer.held, versions=summaries)

    def promote(self, version: str) -> None:
        """On purpose, so the gate has no say. Only a version that loads can be made current."""
        if version not in self._registry.versions():
            raise ModelError(f"There is no version {version!r}. `easerve models list` shows them.")
        self._registry.load(version)
        self.make_current(version)

    def make_current(self, version: str, scheduled: bool = False) -> None:
        with self._database.transaction() as connection:
            old = self._registry.pointer()
            if scheduled and old.held:
                raise RejectedError(
                    version, ["A rollback holds. `easerve models release` ends it."]
                )
            earlier = [v for v in (old.version, *old.earlier) if v and v != version]
            adopt_recipe(connection, version)
            self._registry.point(Pointer(version=version, earlier=earlier[:MOST_EARLIER]))

    def roll_back(self) -> str:
        """To the latest earlier version that still loads."""
        earlier = self._registry.pointer().earlier
        for place, version in enumerate(earlier):
            with suppress(ModelError):
                self._registry.load(version)
                with self._database.transaction():
                    self._registry.point(
                        Pointer(version=version, earlier=earlier[place + 1 :], held=True)
                    )
                return version
        raise ModelError("There is no earlier version to roll back to.")

    def release(self) -> None:
        with self._database.transaction():
            pointer = self._registry.pointer()
            if pointer.held:
                self._registry.point(pointer.model_copy(update={"held": False}))
