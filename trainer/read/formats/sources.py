"""Open any source as tables, and turn its library's errors into ours."""

import csv
import glob
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from easerve.errors import DataError
from easerve.settings import load_settings
from trainer.read.formats.delimited import open_delimited
from trainer.read.formats.encoding import encoding_of
from trainer.read.formats.header import Recogniser
from trainer.read.formats.parquet import open_parquet
from trainer.read.formats.records import open_feed, open_json
from trainer.read.formats.spreadsheet import open_spreadsheet
from trainer.read.formats.table import Batch, Table
from trainer.read.problems import Problems
from trainer.recipe import ItemsOptions
from trainer.source import Source


@contextmanager
def open_tables(source: Source, finder: Recogniser, options: ItemsOptions) -> Iterator[list[Table]]:
    """One for a file, a URL or a query, and one for each file of a pattern or an archive."""
    if source.is_database:
        from trainer.read.formats.sql import open_query

        yield [open_query(source)]
        return
    with ExitStack() as stack:
        tables, problems = [], Problems()
        for path in [_downloaded(source, stack)] if source.is_url else files_of(source):
            with problems.noted(), _explained(path.name):
                tables += [_open_file(member, finder, options) for member in _unpacked(path, stack)]
        problems.stop()
        yield tables


def files_of(source: Source) -> list[Path]:
    paths = []
    for location in source.location.splitlines():
        names = [location] if Path(location).is_file() else glob.glob(location, recursive=True)  # noqa: PTH207
        if not (found := sorted(Path(name) for name in names if Path(name).is_file())):
            raise DataError(f"There is no file at {location}.")
        paths += found
    return list(dict.fromkeys(paths))


def _downloaded(source: Source, stack: ExitStack) -> Path:
    from trainer.read.formats.download import download

    name = PurePosixPath(source.location.partition("?")[0]).name.strip(".*")[-100:] or "download"
    path = Path(stack.enter_context(TemporaryDirectory())) / name.removesuffix(".gz")
    download(source, path, load_settings())
    return path.rename(f"{path}.gz") if _start(path).startswith(b"\x1f\x8b") else path


def _unpacked(path: Path, stack: ExitStack) -> list[Path]:
    """The data files in a zip archive. Any other file, a workbook included, stands for itself."""
    if not _start(path).startswith(b"PK\x03\x04"):
        return [path]
    with zipfile.ZipFile(path) as archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return [path]
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir()
            and not PurePosixPath(member.filename).name.lower().startswith((".", "readme", "licen"))
        ]
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if not members or any(member.flag_bits & 1 for member in members):
            raise DataError(f"{path.name} is empty, or needs a password.")
        if (size := sum(member.file_size for member in members)) > shutil.disk_usage(
            folder
        ).free / 2:
            raise DataError(
                f"{path.name} unpacks to {size / 1e9:,.1f} GB, and there is no room for that."
            )
        return sorted(Path(archive.extract(member, folder)) for member in members)


def _start(path: Path) -> bytes:
    with pa.input_stream(path) as stream:
        return stream.read(512)


def _open_file(path: Path, finder: Recogniser, options: ItemsOptions) -> Table:
    """The format is told by the first bytes, since a URL's name often says nothing."""
    start = _start(path)
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()
    if start.startswith(b"PAR1"):
        table = open_parquet(path)
    elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        table = open_spreadsheet(path, finder)
    elif text.startswith((b"<!doctype html", b"<html")):
        raise DataError(f"{path.name} is a web page, not an export. Does it ask for a login?")
    elif text.startswith((b"<?xml", b"<rss", b"<feed")):
        table = open_feed(path)
    else:
        encoding = encoding_of(path, options.encoding)
        is_json = {".json", ".jsonl", ".ndjson"} & set(Path(path.name.lower()).suffixes[-2:])
        if is_json or text.lstrip(b"[ \t\r\n").startswith(b"{"):
            table = open_json(path, encoding)
        else:
            table = open_delimited(path, finder, encoding, options.trust_quotes)
        if not encoding.startswith("utf") and not options.encoding:
            note = f"Its text was read as {encoding}. If letters look wrong, add --encoding."
            table = replace(table, notes=(*table.notes, note))

    def batches(wanted: list[str]) -> Iterator[Batch]:
        with _explained(path.name):
            yield from table.batches(wanted)

    return replace(table, batches=batches)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (
        pa.ArrowException,
        OSError,
        UnicodeError,
        csv.Error,
        ParseError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = str(error)
        if isinstance(error, UnicodeError) or "invalid UTF8" in cause:
            cause += ". Name its encoding, for example --encoding cp1252"
        elif "straddl" in cause:
            cause = "a quote is never closed"
        elif "Empty CSV" in cause or "too short" in cause:
            cause = "it has a header and no rows"
        raise DataError(f"{name} cannot be read: {cause}.") from error
