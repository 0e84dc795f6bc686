"""Immutable model versions in the home, and a pointer to the current one."""

import secrets
import shutil
from datetime import datetime

from easerve.errors import ModelError
from easerve.model.folder import flush, read_manifest, read_model, write_model
from easerve.model.manifest import Manifest
from easerve.model.version import Model
from easerve.settings import Settings


def version_name(trained_at: datetime) -> str:
    """Unique, so a cached answer can never outlive its model, and sorted by time."""
    return f"{trained_at:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.home / "models"
        self._pointer = self._folder / "CURRENT"

    def current(self) -> str | None:
        try:
            return self._pointer.read_text().strip()
        except FileNotFoundError:
            return None

    def versions(self) -> list[str]:
        """Oldest first."""
        return sorted(path.parent.name for path in self._folder.glob("[!.]*/manifest.json"))

    def manifest(self, version: str) -> Manifest:
        return read_manifest(self._folder / version)

    def load(self, version: str | None = None) -> Model:
        """The given version, or the current one."""
        version = version or self.current()
        if version is None:
            raise ModelError(
                f"There is no model in {self._folder.parent}. "
                "Run `easerve train`, or set EASERVE_HOME to where it ran."
            )
        return read_model(self._folder / version)

    def publish(self, model: Model) -> Manifest:
        """Store a version, then make it current. A crash at any point leaves the old one live."""
        version = model.manifest.version
        draft = self._folder / f".{version}"
        try:
            manifest = write_model(model, draft)
            draft.rename(self._folder / version)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._point_to(version)
        return manifest

    def remove(self, version: str) -> None:
        shutil.rmtree(self._folder / version, ignore_errors=True)

    def _point_to(self, version: str) -> None:
        draft = self._folder / f".CURRENT-{version}"
        draft.write_text(version)
        flush(draft)
        flush(self._folder)
        draft.replace(self._pointer)
        flush(self._folder)
