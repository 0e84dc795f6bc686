"""The stored placements: one document, and a revision that says when to read it again."""

import secrets

from sqlalchemy import Connection

from easerve.errors import ConflictError, RequestError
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
    for other, experiment in (get_document(connection, "experiments") or {}).items():
        if not placement and experiment["placement"] == name and not experiment.get("stopped_at"):
            raise ConflictError("in_an_experiment", f"Stop the experiment {other!r} first.")
    if placement:
        if len(stored) >= MOST_PLACEMENTS:
            raise RequestError("too_many_placements", f"There are {MOST_PLACEMENTS}. Delete some.")
        stored[name] = placement.stored()
    put_document(connection, "placements", stored)
    announce_change(connection)
    return existed


def announce_change(connection: Connection) -> None:
    """Of a placement or of an experiment."""
    put_document(connection, "placements_revision", secrets.token_hex(8))
