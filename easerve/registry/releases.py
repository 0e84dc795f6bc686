"""Decide which version is current. Each decision holds the state database's write lock."""

from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel

from easerve.errors import CancelledError, ConflictError, ModelError, RejectedError
from easerve.registry.manifest import Manifest
from easerve.registry.registry import Pointer, Registry
from easerve.registry.upgrade import ensure_catalogue, origin_of
from easerve.registry.version import Version
from easerve.state.catalogue import Origin, Packed, load_listing, read_head
from easerve.state.database import Database
from easerve.state.decisions import Attempt
from easerve.state.jobs import Job, succeed
from easerve.state.recipes import StoredRecipe, recipe_of, recorded_recipes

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
    rollback_to: str | None
    versions: list[VersionSummary]


class Releases:
    def __init__(self, registry: Registry, database: Database) -> None:
        self._registry, self._database = registry, database

    def overview(self) -> Versions:
        pointer = self._registry.pointer()
        manifests = self._registry.manifests()
        return Versions(
            current=pointer.version,
            held=pointer.held,
            rollback_to=next(iter(_accepted(pointer, manifests)), None),
            versions=[VersionSummary.model_validate(dict(manifest)) for manifest in manifests],
        )

    def recipe(self) -> StoredRecipe | None:
        """What retraining repeats: the current version's recipe or, without one, the latest."""
        with suppress(ModelError):
            if version := self._registry.current():
                return recipe_of(self._database, version, self._registry.manifest(version).recipe)
        return next(reversed(recorded_recipes(self._database).values()), None)

    def publish(
        self, version: Version, origin: Origin, attempt: Attempt, job: Job | None = None
    ) -> None:
        """Make a newly trained version current, and its listing the catalogue."""
        name, packed = version.manifest.version, Packed.of(version.listing)
        ensure_catalogue(self._registry, self._database)
        with self._database.transaction() as connection:
            old = self._registry.pointer()
            if old.decision.overrules(attempt):
                raise RejectedError(name, ["Another version was chosen after this one was begun."])
            is_held = bool(job and old.held and not _ends_hold(job, old))
            if job and not is_held and not succeed(connection, job, name):
                raise CancelledError
            load_listing(connection, packed, origin, attempt)  # a hold is on the model alone
            if not is_held:
                self._point_at(name, old, attempt)
        if is_held:
            raise RejectedError(name, ["A rollback holds the live version until it is released."])

    def promote(self, name: str) -> None:
        """On purpose, so the gate has no say. Only a version that loads can be made current."""
        if name not in self._registry.versions():
            raise ModelError(f"There is no version {name!r}. `easerve models list` shows them.")
        version = self._registry.load(name)
        origin, packed = origin_of(version.manifest, self._database), Packed.of(version.listing)
        ensure_catalogue(self._registry, self._database)
        with self._database.transaction() as connection:
            # Its listing comes along if it is the newest, or is from a file that was named later.
            if (load := read_head(connection).current) is None or (
                origin.read_at > load.origin.read_at
                or origin.reading["items"] != load.origin.reading["items"]
            ):
                load_listing(connection, packed, origin, Attempt(began_at=origin.read_at))
            self._point_at(name, self._registry.pointer(), Attempt())

    def roll_back(self, expected: str | None = None) -> str:
        """To the latest earlier version that loads and was not rejected. The catalogue stays.

        With `expected`, a request that is sent twice cannot go back two versions.
        """
        ensure_catalogue(self._registry, self._database)
        before = self._registry.pointer()
        for version in _accepted(before, self._registry.manifests()):
            try:
                self._registry.load(version)
            except ModelError:
                if version == expected:
                    raise
                continue
            with self._database.transaction():
                if self._registry.current() != before.version or expected not in (None, version):
                    raise ConflictError(
                        "version_changed", "The live version has changed meanwhile."
                    )
                decision = self._registry.pointer().decision.after(Attempt())
                rest = before.earlier[before.earlier.index(version) + 1 :]
                self._registry.point(
                    Pointer(version=version, earlier=rest, held=True, decision=decision)
                )
            return version
        raise ModelError("There is no earlier version to roll back to.")

    def release(self) -> None:
        with self._database.transaction():
            pointer = self._registry.pointer()
            if pointer.held:
                self._registry.point(pointer.model_copy(update={"held": False}))

    def _point_at(self, name: str, old: Pointer, attempt: Attempt) -> None:
        earlier = [v for v in (old.version, *old.earlier) if v and v != name][:MOST_EARLIER]
        decision = old.decision.after(attempt)
        self._registry.point(Pointer(version=name, earlier=earlier, decision=decision))


def _accepted(pointer: Pointer, manifests: list[Manifest]) -> list[str]:
    """The earlier versions that are still stored and that the gate passed, the latest first."""
    passed = {manifest.version for manifest in manifests if not manifest.rejected}
    return [version for version in pointer.earlier if version in passed]


def _ends_hold(job: Job, pointer: Pointer) -> bool:
    return not job.scheduled and job.created_at.timestamp() > pointer.decision.made_at
