"""Changes to items, in the order they were made."""

import time
from collections.abc import Callable, Sequence

from sqlalchemy import delete, func, insert, select

from easerve.model.changes import Change
from easerve.state.database import Database
from easerve.state.tables import item_changes as table


def changes_since(database: Database, revision: int = 0) -> tuple[dict[str, Change], int]:
    """The items changed after a revision, and the revision that they bring the catalogue to."""
    with database.reading() as connection:
        rows = connection.execute(select(table).where(table.c.revision > revision)).all()
    changes = {row.item_id: Change.model_validate(row.change) for row in rows}
    return changes, max((row.revision for row in rows), default=revision)


def change_items(
    database: Database, item_ids: Sequence[str], edit: Callable[[str, Change], Change]
) -> None:
    """Replace each item's change by an edit of it, all or none."""
    chosen = table.c.item_id.in_(item_ids)
    with database.transaction() as connection:
        old = {
            r.item_id: Change.model_validate(r.change)
            for r in connection.execute(select(table).where(chosen))
        }
        # Taken from the clock, so that a restored database cannot reuse a cached revision.
        latest = connection.scalar(select(func.max(table.c.revision))) or 0
        revision = max(latest + 1, time.time_ns() // 1000)
        rows = [
            {
                "item_id": i,
                "change": edit(i, old.get(i, Change())).model_dump(),
                "revision": revision,
            }
            for i in item_ids
        ]
        connection.execute(delete(table).where(chosen))
        connection.execute(insert(table), rows)
