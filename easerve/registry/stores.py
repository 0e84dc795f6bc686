"""Where versions are kept: the home's `models` folder, or S3-compatible storage."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from easerve.errors import ModelError, SettingsError, StoreError
from easerve.registry.folder import flush

IN_USE = ".in-use"  # after a version's name, the mark of a service that has it loaded


class Store(Protocol):
    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, content: bytes) -> None:
        """Readers see the old content or the new, never a part."""

    def times(self, suffix: str) -> dict[str, float]:
        """When each file named by a version and this suffix was written."""

    def upload(self, folder: Path) -> None: ...

    def download(self, version: str, folder: Path) -> None: ...

    def delete(self, version: str) -> None: ...

    def delete_files(self, names: Iterable[str]) -> None: ...


class Folder:
    """The registry's own folder, so there is nothing to copy."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self, name: str) -> bytes | None:
        try:
            return (self._path / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, content: bytes) -> None:
        path = self._path / name
        draft = path.with_name(f".{path.name}-{secrets.token_hex(4)}")
        try:
            path.parent.mkdir(exist_ok=True)
            draft.write_bytes(content)
            flush(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        flush(path.parent)

    def times(self, suffix: str) -> dict[str, float]:
        paths = {
            str(path.relative_to(self._path)): path for path in self._path.glob(f"[!.]*{suffix}")
        }
        return {name.removesuffix(suffix): path.stat().st_mtime for name, path in paths.items()}

    def upload(self, folder: Path) -> None:
        flush(self._path)

    def download(self, version: str, folder: Path) -> None:
        raise ModelError(f"Model {version} is damaged: its folder is missing.")

    def delete(self, version: str) -> None:
        (self._path / version / "manifest.json").unlink(missing_ok=True)
        shutil.rmtree(self._path / version, ignore_errors=True)
        (self._path / f"{version}{IN_USE}").unlink(missing_ok=True)

    def delete_files(self, names: Iterable[str]) -> None:
        for name in names:
            (self._path / name).unlink(missing_ok=True)
            with suppress(OSError):  # until it is empty
                (self._path / name).parent.rmdir()


class Bucket:
    """Credentials and the endpoint come from the usual AWS_* variables."""

    def __init__(self, url: str) -> None:
        try:
            from obstore.store import S3Store
        except ImportError:
            raise SettingsError("EASERVE_STORE_URL needs the s3 extra.") from None
        with _translated():
            self._store = S3Store.from_url(
                url,
                client_options={
                    "allow_http": os.environ.get("AWS_ALLOW_HTTP") == "true",
                    "timeout": timedelta(minutes=10),
                    "read_timeout": timedelta(seconds=20),
                },
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
            )

    def read(self, name: str) -> bytes | None:
        with _translated():
            try:
                return bytes(self._store.get(name).bytes())
            except FileNotFoundError:
                return None

    def write(self, name: str, content: bytes) -> None:
        with _translated():
            self._store.put(name, content)

    def times(self, suffix: str) -> dict[str, float]:
        with _translated():
            found = [
                entry for entry in self._store.list().collect() if entry["path"].endswith(suffix)
            ]
        return {e["path"].removesuffix(suffix): e["last_modified"].timestamp() for e in found}

    def upload(self, folder: Path) -> None:
        with _translated():  # the manifest goes last, since it is what makes a version exist
            for path in (*folder.glob("*/*"), folder / "manifest.json"):
                self._store.put(path.relative_to(folder.parent).as_posix(), path)

    def download(self, version: str, folder: Path) -> None:
        with _translated():
            for found in self._store.list(version).collect():
                path = folder / Path(found["path"]).relative_to(version)
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    file.writelines(self._store.get(found["path"]).stream())

    def delete(self, version: str) -> None:
        with _translated():
            names = [found["path"] for found in self._store.list(version).collect()]
            for name in sorted(names, key=lambda name: not name.endswith("manifest.json")):
                self._store.delete(name)
            self._store.delete(version + IN_USE)

    def delete_files(self, names: Iterable[str]) -> None:
        with _translated():
            for name in names:
                self._store.delete(name)


@contextmanager
def _translated() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except BaseError as error:
        raise StoreError(f"The model store cannot be used: {str(error).splitlines()[0]}") from error
