"""Store, load and prune versions. Wherever one is stored, it is read from a copy in the home."""

import re
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from easerve.errors import ModelError
from easerve.registry.folder import parse_manifest, read_version, write_version
from easerve.registry.manifest import Manifest
from easerve.registry.stores import IN_USE, Bucket, Folder, Store
from easerve.registry.version import Version
from easerve.settings import Settings
from easerve.state.decisions import Decision

IN_USE_SECONDS = 600  # a service renews its mark far more often
ABANDONED_SECONDS = 3600


class Pointer(BaseModel, frozen=True):
    version: str | None = None
    earlier: list[str] = []  # what a rollback goes back through, the latest first
    held: bool = False  # against scheduled retraining
    decision: Decision = Decision()  # the last time that a person chose the version


def version_name(trained_at: datetime) -> str:
    """Unique, so a cached answer can never outlive its model, and sorted by time."""
    return f"{trained_at:%Y%m%d-%H%M%S}-{trained_at.microsecond // 1000:03}{secrets.token_hex(2)}"


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.home / "models"
        self._local = Folder(self._folder)
        self._store: Store = Bucket(settings.store_url) if settings.store_url else self._local
        self._keep = settings.keep_versions

    @property
    def stores(self) -> list[Store]:
        """Every place that this machine keeps versions in."""
        return [self._local] if self._store is self._local else [self._store, self._local]

    def pointer(self) -> Pointer:
        try:
            return Pointer.model_validate_json(self._store.read("CURRENT") or b"{}")
        except ValidationError:
            raise ModelError(
                "The registry's CURRENT file is damaged. Delete it, then promote a version."
            ) from None

    def point(self, pointer: Pointer) -> None:
        self._store.write("CURRENT", pointer.model_dump_json().encode())

    def current(self) -> str | None:
        return self.pointer().version

    def versions(self) -> list[str]:
        """Oldest first."""
        return sorted(self._store.times("/manifest.json"))

    def manifest(self, version: str) -> Manifest:
        return parse_manifest(version, self._store.read(f"{version}/manifest.json"))

    def manifests(self) -> list[Manifest]:
        """Of the versions that can be read, the newest first."""
        found = []
        for version in reversed(self.versions()):
            with suppress(ModelError):
                found.append(self.manifest(version))
        return found

    def load(self, version: str | None = None, *, resident: bool = False) -> Version:
        """The given version, or the current one, checked against its checksums."""
        version = version or self.current()
        if version is None:
            raise ModelError(
                f"There is no model in {self._folder.parent}. "
                "Run `easerve train`, or set EASERVE_HOME to where it ran."
            )
        if not re.fullmatch(r"[\w-]+", version):
            raise ModelError(f"{version!r} is not a version's name.")
        if not (self._folder / version).exists():
            with self._draft(version) as draft:
                self._store.download(version, draft)
        try:
            with suppress(ModelError):  # an erasure may replace files while they are being opened
                return read_version(self._folder / version, resident)
            return read_version(self._folder / version, resident)
        except ModelError:
            if self._store is not self._local:  # a bad copy is fetched again next time
                self._local.delete(version)
            raise

    def add(self, version: Version) -> Manifest:
        """Store a version. It is whole before anything can see it, and is not yet current."""
        with self._draft(version.manifest.version) as draft:
            manifest = write_version(version, draft)
        self._store.upload(self._folder / manifest.version)
        return manifest

    def remove(self, version: str) -> None:
        self._store.delete(version)
        self._local.delete(version)

    def mark_in_use(self, version: str) -> None:
        """Keeps it from being pruned, and names it as this machine's last good version."""
        self._local.write("LAST_GOOD", version.encode())
        self._store.write(version + IN_USE, b"")

    def last_good(self) -> str | None:
        return (self._local.read("LAST_GOOD") or b"").decode() or None

    def prune(self, wanted: Iterable[str] = ()) -> None:
        """Keep the newest, the current one, the one before it, and any in use or wanted."""
        pointer, marks = self.pointer(), self._store.times(IN_USE)
        kept = {pointer.version, *pointer.earlier[:1], self.last_good(), *wanted}
        kept |= {version for version, at in marks.items() if at > time.time() - IN_USE_SECONDS}
        for version in set(self.versions()[: -self._keep]) - kept:
            self.remove(version)
        self.tidy()

    def tidy(self) -> None:
        """Remove what a killed process left, and copies of versions that the store has dropped."""
        stored = {*self.versions(), self.last_good()}
        for path in self._folder.glob("*/"):
            with suppress(FileNotFoundError):
                if (
                    path.name not in stored
                    and path.stat().st_mtime < time.time() - ABANDONED_SECONDS
                ):
                    shutil.rmtree(path)

    @contextmanager
    def _draft(self, version: str) -> Iterator[Path]:
        draft = self._folder / f".{version}-{secrets.token_hex(4)}"
        try:
            draft.mkdir(parents=True)
            yield draft
            try:
                draft.rename(self._folder / version)
            except OSError:
                if not (self._folder / version).exists():  # else another worker was first
                    raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
