"""The stored catalogue: the listing in force, the one before it, and the edits."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import xxhash
from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select

from easerve.arrays import spans
from easerve.catalogue.edits import Edit, Edits, after_load
from easerve.catalogue.listing import Listing
from easerve.errors import CatalogueError
from easerve.state.database import Database, next_number
from easerve.state.decisions import Attempt, Decision
from easerve.state.documents import get_document, put_document
from easerve.state.tables import item_changes, listings

PART_BYTES = 2**24  # of a listing, in one row


class Origin(BaseModel, frozen=True):
    """Where a listing came from."""

    read_at: float
    reading: dict[str, Any]  # the items file and its options, with which retraining reads it again
    by_hand: bool = False  # named with `easerve items load`, not with `easerve train`
    sample: bool = False


class Load(BaseModel, frozen=True):
    name: str  # a hash of the listing's content
    origin: Origin


class Head(BaseModel, frozen=True):
    current: Load | None = None
    previous: Load | None = None
    decision: Decision = Decision()


class Packed(NamedTuple):
    """A listing that is ready to store. Packing is slow, so it is done before the lock is taken."""

    listing: Listing
    name: str
    parts: list[bytes]

    @classmethod
    def of(cls, listing: Listing) -> "Packed":
        sink = pa.BufferOutputStream()
        with pa.CompressedOutputStream(sink, "zstd") as stream:
            listing.write(stream)
        content = memoryview(sink.getvalue())
        parts = [bytes(content[part]) for part in spans(len(content), PART_BYTES)]
        return cls(listing, xxhash.xxh3_128_hexdigest(content), parts)


def read_head(connection: Connection) -> Head:
    return Head.model_validate(get_document(connection, "catalogue") or {})


def listing_content(connection: Connection, name: str) -> pa.Buffer:
    """What `Listing.read` takes."""
    query = select(listings.c.content).where(listings.c.name == name).order_by(listings.c.part)
    if not (packed := b"".join(connection.scalars(query))):
        raise CatalogueError("The catalogue was replaced while it was being read. Try again.")
    return pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read_buffer()


def read_listing(connection: Connection, load: Load) -> Listing:
    return Listing.read(listing_content(connection, load.name))


def edits_since(connection: Connection, revision: int = 0) -> tuple[dict[str, Edit], int]:
    """The edits made after a revision, and the revision that they lead to."""
    rows = connection.execute(select(item_changes).where(item_changes.c.revision > revision)).all()
    edits = {item_id: Edit(**change) for item_id, change, _ in rows}
    return edits, max((row[2] for row in rows), default=revision)


def edit_items(
    database: Database, item_ids: Sequence[str], change: Callable[[str, Edit], Edit]
) -> None:
    """Replace each item's edit by a change of it, all or none."""
    with database.transaction() as connection:
        query = select(item_changes).where(item_changes.c.item_id.in_(item_ids))
        old = {row.item_id: Edit(**row.change) for row in connection.execute(query)}
        write_edits(connection, {i: change(i, old.get(i, Edit())) for i in item_ids})


def write_edits(connection: Connection, edits: Edits) -> None:
    """An edit that is now empty keeps its row, so that every process learns of that."""
    revision, item_ids = next_number(connection, item_changes.c.revision), list(edits)
    for part in spans(len(item_ids), 5000):
        connection.execute(delete(item_changes).where(item_changes.c.item_id.in_(item_ids[part])))
        rows = [
            {"item_id": i, "change": _as_json(edits[i]), "revision": revision}
            for i in item_ids[part]
        ]
        connection.execute(insert(item_changes), rows)


def load_listing(connection: Connection, packed: Packed, origin: Origin, attempt: Attempt) -> bool:
    """Put a listing in force, in an open transaction. False if a later decision stands."""
    head, load = read_head(connection), Load(name=packed.name, origin=origin)
    if head.decision.overrules(attempt):
        return False
    old, previous = head.current, head.previous
    if old is None or old.name != load.name:
        previous, yielded = None if old and old.origin.sample else old, dict[str, Edit]()
        if old and (edits := edits_since(connection)[0]):
            before = read_listing(connection, old)
            kept, yielded = after_load(edits, before, packed.listing, origin.read_at)
            write_edits(connection, {i: edit for i, edit in kept.items() if edit != edits.get(i)})
        put_document(connection, "yielded_edits", {i: _as_json(e) for i, e in yielded.items()})
        _keep_only(connection, [previous.name] if previous else [])
        rows = [{"name": load.name, "part": n, "content": c} for n, c in enumerate(packed.parts)]
        connection.execute(insert(listings), rows)
    _write_head(
        connection, Head(current=load, previous=previous, decision=head.decision.after(attempt))
    )
    return True


def undo_load(database: Database) -> Load:
    """Go back to the listing before, with the edits that gave way to this one."""
    with database.transaction() as connection:
        head = read_head(connection)
        if head.previous is None:
            raise CatalogueError("There is no load to undo. Only the last one can be.")
        edits, yielded = edits_since(connection)[0], get_document(connection, "yielded_edits")
        write_edits(
            connection, {i: Edit(**old).joined(edits.get(i, Edit())) for i, old in yielded.items()}
        )
        _keep_only(connection, [head.previous.name])
        _write_head(
            connection, Head(current=head.previous, decision=head.decision.after(Attempt()))
        )
        return head.previous


def _write_head(connection: Connection, head: Head) -> None:
    put_document(connection, "catalogue", head.model_dump(mode="json"))


def _keep_only(connection: Connection, names: Iterable[str]) -> None:
    connection.execute(delete(listings).where(listings.c.name.not_in(names)))


def _as_json(edit: Edit) -> dict[str, Any]:
    return {name: value for name, value in edit._asdict().items() if value}
