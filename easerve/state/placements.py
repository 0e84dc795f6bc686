"""The stored placements: one document, and a revision that says when to read it again."""

import secrets

from sqlalchemy import Connection

from easerve.errors import RequestError
from easerve.recommend.placements import Placement
from easerve.state.documents import get_document, put_document

MOST_PLACEMENTS = 500


def placements_revision(connection: Connection) -> str:
    return get_document(connection, "placements_revision") or ""


def read_placements(connection: Connection) -> dict[str, Placement]:
    stored = get_document(connection, "placements") or {}
    return {name: Placement.model_validate(stored[name]) for name in sorted(stored)}


def write_placement(connection: Connection, name: str, placement: Placement | None) -> bool:
    """None deletes it. Returns whether there was one of that name."""
    stored = get_document(connection, "placements") or {}
    existed = stored.pop(name, None) is not None
    if placement:
        if len(stored) >= MOST_PLACEMENTS:
            raise RequestError("too_many_placements", f"There are {MOST_PLACEMENTS}. Delete some.")
        stored[name] = placement.stored()
    put_document(connection, "placements", stored)
    put_document(connection, "placements_revision", secrets.token_hex(8))
    return existed
