"""This process's view of the stored catalogue.

A copy in the home keeps hidden items hidden if a restart finds the database down. It also lets
the workers of one machine map the same listing.
"""

import logging
import mmap
from contextlib import suppress
from pathlib import Path

import orjson
import pyarrow as pa

from easerve.catalogue.edits import Edit
from easerve.catalogue.listing import Listing
from easerve.registry.stores import Folder
from easerve.state.catalogue import edits_since, listing_content, read_head
from easerve.state.database import Database

JOURNAL = "edits.jsonl"  # each line: the listing's name, a revision, and the edits that led to it
SPARE_ENTRIES = 10_000  # that the journal may hold beyond twice the edits, until it is rewritten
log = logging.getLogger(__name__)


class FollowedCatalogue:
    def __init__(self, database: Database, folder: Path) -> None:
        self.listing: Listing | None = None
        self.edits: dict[str, Edit] = {}
        self.is_known = False
        self.previous_revision: str | None = None  # if only the latest edits set it apart
        self._database, self._folder = database, folder
        self.name, self._number, self._journal_room = "", 0, 0

    @property
    def revision(self) -> str:
        return f"{self.name}-{self._number}"

    def read(self) -> dict[str, Edit]:
        """Catch up, and return the edits that are new."""
        with self._database.reading() as connection:
            # In this order, no edit is seen to give way before the new listing is seen.
            new, number = edits_since(connection, self._number)
            current = read_head(connection).current
            name = current.name if current else ""
            if self.is_known and not new and name == self.name:
                return {}
            if name and name != self.name:
                self.listing = self._mapped(name) or self._copied(
                    name, listing_content(connection, name)
                )
        self.previous_revision = self.revision if name == self.name else None
        self.name, self._number, self.is_known = name, number, True
        self.edits |= new
        self._record(new)
        return new

    def read_copy(self) -> None:
        lines = []
        with suppress(OSError):
            for line in (self._folder / JOURNAL).read_bytes().splitlines():
                with suppress(orjson.JSONDecodeError):  # a crash can cut the last one short
                    lines.append(orjson.loads(line))
        if not lines:
            return
        lines.sort(key=lambda line: line[1])  # several workers write to it
        name, number, _ = lines[-1]
        if not name or (listing := self._mapped(name)):
            self.edits = {i: Edit(*edit) for *_, edits in lines for i, edit in edits.items()}
            self.listing = listing if name else None
            self.name, self._number, self.is_known = name, number, True

    def _mapped(self, name: str) -> Listing | None:
        with suppress(OSError, ValueError), (self._folder / f"{name}.arrows").open("rb") as file:
            return Listing.read(pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
        return None

    def _copied(self, name: str, content: pa.Buffer) -> Listing:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            Folder(self._folder).write(f"{name}.arrows", content)
            for path in self._folder.glob("*.arrows"):
                if path.stem not in (name, self.name):
                    path.unlink(missing_ok=True)
        except OSError as error:
            log.warning("Cannot save a copy of the catalogue: %s", error)
        return self._mapped(name) or Listing.read(content)

    def _record(self, new: dict[str, Edit]) -> None:
        self._journal_room -= 1 + len(new)
        is_whole = self._journal_room < 0
        edits = {i: tuple(edit) for i, edit in (self.edits if is_whole else new).items()}
        line = orjson.dumps((self.name, self._number, edits)) + b"\n"
        try:
            if is_whole:
                self._folder.mkdir(parents=True, exist_ok=True)
                Folder(self._folder).write(JOURNAL, line)
                self._journal_room = len(self.edits) + SPARE_ENTRIES
            else:
                with (self._folder / JOURNAL).open("ab", buffering=0) as journal:
                    journal.write(line)
        except OSError as error:
            self._journal_room = 0
            log.warning("Cannot save a copy of the catalogue: %s", error)
