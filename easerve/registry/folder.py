"""A model version on disk: arrays as `.npy`, tables as Arrow IPC, both memory-mapped."""

import dataclasses
import json
import mmap
import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from easerve.activity.histories import Histories
from easerve.activity.users import People
from easerve.arrays import Array, spans
from easerve.catalogue.listing import Listing
from easerve.catalogue.tag_index import TagIndex
from easerve.catalogue.tag_vectors import TagVectors
from easerve.errors import ModelError, RejectedError
from easerve.recommend.intents import MAIN
from easerve.recommend.second_stage.stage import Taking
from easerve.recommend.second_stage.stages import Stages
from easerve.recommend.second_stage.trees import Trees
from easerve.registry import format_1
from easerve.registry.manifest import FORMAT, Manifest
from easerve.registry.version import Version
from easerve.scoring.dense import Dense
from easerve.scoring.logistic import Logistic
from easerve.scoring.scorer import Scorer
from easerve.scoring.sparse import Sparse
from easerve.threads import in_threads

HISTORIES = "histories"  # an erasure writes this folder again, with a suffix
SCORERS: dict[str, type[Scorer]] = {kind.layout: kind for kind in (Dense, Sparse, Logistic)}


def write_version(version: Version, folder: Path) -> Manifest:
    """Write and flush every part. Returns the manifest as stored, with its checksums."""
    for name, scorer in version.scorers.items():
        if not all(map(_is_finite, _parts(scorer).values())):
            raise RejectedError(None, ["Its weights are not finite. Raise l2."])
        _write_parts(folder / name, _parts(scorer))
    catalogue = {
        name: getattr(version, name) for name in ("listing", "popularity", "buyers", "excluded")
    }
    _write_parts(folder / "catalogue", catalogue)
    _write_parts(folder / "tags", _parts(version.tags))
    _write_parts(folder / "tag_vectors", _parts(version.tag_vectors))
    _write_parts(folder / HISTORIES, _parts(version.log) | _parts(version.people))
    stages = version.stages
    for intent, trees in stages.trees.items():
        _write_parts(folder / f"trees-{intent}", _parts(trees))
    if stages.facts:
        _write_parts(folder / "facts", stages.facts)
    files = sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/*"))
    manifest = version.manifest.model_copy(
        update={
            "format": FORMAT,
            "weights": version.scorers[MAIN].layout,
            "scorers": {name: scorer.layout for name, scorer in version.scorers.items()},
            "second_stage": stages.chosen,
            "taking": stages.taking.model_dump(),
            "checksums": _checksums(
                {name: _mapped(folder, name) for name in files}, resident=False
            ),
        }
    )
    (folder / "manifest.json").write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    for path in (*folder.rglob("*"), folder):
        flush(path)
    return manifest


def parse_manifest(version: str, content: bytes | None) -> Manifest:
    try:
        fields = json.loads(content or b"")
        if fields["format"] > FORMAT:
            raise ModelError(
                f"Model {version} has format {fields['format']}, and this easerve reads "
                f"up to {FORMAT}. Upgrade easerve or train again."
            )
        return Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(version, "manifest.json") from error


def read_version(folder: Path, resident: bool) -> Version:
    """Map a version and check every checksum. `resident` keeps the pages that this brings in."""
    path = folder / "manifest.json"
    manifest = parse_manifest(folder.name, path.read_bytes() if path.exists() else None)
    files = {name: _mapped(folder, name) for name in manifest.checksums}
    for name, checksum in _checksums(files, resident).items():
        if checksum != manifest.checksums[name]:
            raise _damaged(folder.name, name)
    parts: dict[str, dict[str, Any]] = {}
    for name, content in files.items():
        group = HISTORIES if name.startswith(HISTORIES) else Path(name).parent.name
        parts.setdefault(group, {})[Path(name).stem] = _part(name, content)
    if manifest.format == 1:
        parts = format_1.upgraded(manifest, parts)
    layouts = manifest.scorers or {MAIN: manifest.weights}
    return Version(
        manifest,
        {name: SCORERS[layout](**parts[name]) for name, layout in layouts.items()},
        tags=TagIndex(**parts["tags"]),
        tag_vectors=TagVectors(**parts["tag_vectors"]),
        people=take_people(parts["histories"]),
        log=Histories(**parts["histories"]),
        stages=Stages(
            Taking(**manifest.taking),
            {name: Trees(**parts[f"trees-{name}"]) for name in manifest.second_stage.values()},
            manifest.second_stage,
            parts.get("facts", {}),
        ),
        **parts["catalogue"],
    )


def take_people(arrays: dict[str, Any]) -> People:
    """Out of the arrays of a version's histories."""
    names = (field.name for field in dataclasses.fields(People))
    return People(**{name: arrays.pop(name) for name in names if name in arrays})


def flush(path: Path) -> None:
    """Make a file, or a folder's listing, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _damaged(version: str, name: str) -> ModelError:
    return ModelError(f"Model {version} is damaged: {name} is missing or changed. Train again.")


def _is_finite(array: Array) -> bool:
    flat = array.ravel()
    return array.dtype.kind != "f" or all(
        np.isfinite(flat[part]).all() for part in spans(len(flat), 2**20)
    )


def _mapped(folder: Path, name: str) -> mmap.mmap:
    try:
        with (folder / name).open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (FileNotFoundError, ValueError):  # an empty file cannot be mapped
        raise _damaged(folder.name, name) from None


def _checksums(files: dict[str, mmap.mmap], resident: bool) -> dict[str, str]:
    def checksum(content: mmap.mmap) -> str:
        digest = xxhash.xxh3_64()
        for part in spans(len(content), 2**24):
            digest.update(memoryview(content)[part])
            if not resident:
                content.madvise(mmap.MADV_DONTNEED, part.start, part.stop - part.start)
        return digest.hexdigest()

    return dict(zip(files, in_threads(checksum, files.values()), strict=True))


def _parts(value: Any) -> dict[str, Any]:
    parts = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {name: part for name, part in parts.items() if part is not None}


def _write_parts(folder: Path, parts: dict[str, Any]) -> None:
    folder.mkdir(parents=True)
    for name, part in parts.items():
        if isinstance(part, pa.Table):
            with pa.ipc.new_file(str(folder / f"{name}.arrow"), part.schema) as writer:
                writer.write_table(part.combine_chunks())
        elif isinstance(part, Listing):
            with pa.OSFile(str(folder / f"{name}.arrows"), "wb") as file:
                part.write(file)
        else:
            np.save(folder / f"{name}.npy", part, allow_pickle=False)


def _part(name: str, content: mmap.mmap) -> Any:
    """A view of the mapped file."""
    if name.endswith(".arrow"):
        return pa.ipc.open_file(pa.py_buffer(content)).read_all()
    if name.endswith(".arrows"):
        return Listing.read(pa.py_buffer(content))
    np.lib.format.read_magic(content)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(content)
    array = np.frombuffer(content, dtype, offset=content.tell())
    return array.reshape(shape, order="F" if is_fortran else "C")
