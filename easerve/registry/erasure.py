"""Take erased users' histories out of the stored versions.

This is the one change that a version ever has. The new files go into a new folder, and replacing
the manifest switches to them, so a version is whole at every moment.
"""

import io
import json
import secrets
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np
import xxhash

from easerve.activity.users import People, as_bytes, as_keys
from easerve.arrays import Array, offsets_of
from easerve.registry.folder import HISTORIES, take_people
from easerve.registry.registry import Registry
from easerve.registry.stores import Store
from easerve.state.database import Database
from easerve.state.erasures import erase, erased_keys


def forget(registry: Registry, database: Database, keys: list[bytes]) -> int:
    """Erase these users under every name that they have. Returns how many were known."""
    known, asked = erase(database, keys), as_keys(keys)
    for version in _stored(registry):
        if people := version.people():
            every = np.append(people.user_keys, people.other_keys)
            known.update(as_bytes(asked[np.isin(asked, every)]))
    scrub(registry, database)
    return len(known & set(keys))


def scrub(registry: Registry, database: Database) -> None:
    erased = erased_keys(database)
    for version in _stored(registry) if len(erased) else ():
        while (people := version.people()) and (found := people.named(erased))[0].any():
            # Their other names are recorded first, since this version may be all that links them.
            if len(others := np.setdiff1d(found[1], erased)):
                erase(database, as_bytes(others))
                return scrub(registry, database)
            if not version.rewrite_without(found[0], database):
                break
    return None


def _stored(registry: Registry) -> Iterator["_StoredVersion"]:
    for store in registry.stores:
        yield from (_StoredVersion(store, name) for name in store.times("/manifest.json"))


class _StoredVersion:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self._manifest_name = f"{name}/manifest.json"

    def people(self) -> People | None:
        """Read afresh. None for a version that is damaged, or gone."""
        self._manifest = self._store.read(self._manifest_name)
        arrays = self._arrays("user_keys", "other_keys", "other_users")
        return take_people(arrays) if arrays else None

    def rewrite_without(self, marked: Array, database: Database) -> bool:
        """False if it is damaged. If another process was first, it is left as that one wrote it."""
        if not (arrays := self._arrays()):
            return self._store.read(self._manifest_name) != self._manifest
        people, lengths = take_people(arrays).without(marked), np.diff(arrays.pop("offsets"))
        kept = np.repeat(~marked, lengths)
        arrays = {name: array[kept] for name, array in arrays.items()}
        arrays |= vars(people) | {"offsets": offsets_of(lengths[~marked])}
        manifest, folder = json.loads(self._manifest or b""), f"{HISTORIES}-{secrets.token_hex(4)}"
        old = [name for name in manifest["checksums"] if name.startswith(HISTORIES)]
        new = [f"{folder}/{name}.npy" for name in arrays]
        checksums = {
            name: value for name, value in manifest["checksums"].items() if name not in old
        }
        unused = new
        try:
            for name, array in zip(new, arrays.values(), strict=True):
                np.save(content := io.BytesIO(), array, allow_pickle=False)
                checksums[name] = xxhash.xxh3_64_hexdigest(content.getbuffer())
                self._store.write(f"{self._name}/{name}", content.getvalue())
            with database.transaction():
                if self._store.read(self._manifest_name) == self._manifest:
                    changed = json.dumps(manifest | {"checksums": checksums}, indent=2)
                    unused = []  # if the write fails, either manifest may be in force
                    self._store.write(self._manifest_name, changed.encode())
                    unused = old
        finally:
            self._store.delete_files(f"{self._name}/{name}" for name in unused)
        return True

    def _arrays(self, *only: str) -> dict[str, Array]:
        try:
            checksums = json.loads(self._manifest or b"")["checksums"]
        except (ValueError, KeyError, TypeError):
            return {}
        arrays = {}
        for name, checksum in checksums.items():
            if name.startswith(HISTORIES) and (not only or PurePosixPath(name).stem in only):
                content = self._store.read(f"{self._name}/{name}") or b""
                if xxhash.xxh3_64_hexdigest(content) != checksum:
                    return {}
                arrays[PurePosixPath(name).stem] = np.load(io.BytesIO(content), allow_pickle=False)
        return arrays
