"""Order exports: cells that stand once for a whole order, and who an order belongs to."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask
from trainer.read import cells as cell
from trainer.read.formats.table import BATCH_ROWS, Batch

# The first of these that a row has is its user.
USER_ROLES = ("user_id", "email", "billing_email", "session_id", "order_id")
BASKET_ROLES = ("order_id", "session_id")
GUEST = "^(order|session):"  # how the id of a user without any name of their own starts
_ORDER_LEVEL = (*USER_ROLES, "timestamp", "status", "cancelled")
_NOBODY = pa.array(["", "guest", "anonymous", "null", "none", "nan", "n/a", "#n/a", "\\n"])


def filled(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Give each row of an order the order-level cells that any of its neighbouring rows has."""
    held: Batch | None = None  # the last order so far, which may go on in the next batch
    for batch in batches:
        if held is not None and held.cells.schema == batch.cells.schema:
            cells = pa.concat_batches([held.cells, batch.cells])
            batch = Batch(cells, np.append(held.lines, batch.lines), batch.broken)
        elif held is not None:
            yield held
        starts = _order_starts(batch.cells)
        cells, last = _fill(batch.cells, starts), int(np.flatnonzero(starts).max(initial=0))
        last = len(cells) if len(cells) - last > BATCH_ROWS else last
        yield Batch(cells[:last], batch.lines[:last], batch.broken)
        held = Batch(cells[last:], batch.lines[last:])
    if held is not None:
        yield held


def users_of(cells: pa.RecordBatch) -> pa.Array:
    """The customer, else the e-mail address, else the session or the order. Empty if none."""
    roles = [role for role in USER_ROLES if role in cells.column_names]
    if roles == ["user_id"]:
        return cells["user_id"]
    options = []
    for role in roles:
        values = cell.text(cells[role])
        nobody = is_nobody(values)
        if role == "user_id" and {"email", "billing_email", "order_id"} & set(roles):
            nobody = pc.or_(nobody, pc.is_in(values, pa.array(["0", "0.0"])))  # a guest
        elif role.endswith("email"):
            values = pc.utf8_lower(values)
        elif role != "user_id" and len(roles) > 1:
            values = pc.binary_join_element_wise(role.removesuffix("_id"), values, ":")
        options.append(pc.if_else(nobody, None, values))
    return pc.coalesce(*options, "")


def orders_of(cells: pa.RecordBatch) -> pa.Array:
    """The order, else the session. Empty if neither."""
    named = [cell.text(cells[role]) for role in BASKET_ROLES if role in cells.column_names]
    options = [pc.if_else(pc.equal(values, ""), None, values) for values in named]
    return pc.coalesce(*options, "") if options else pa.repeat("", len(cells))


def addresses_of(cells: pa.RecordBatch) -> pa.Table | None:
    """Each distinct pair of a customer's `id` and an `address` that stands beside it."""
    roles = [role for role in ("email", "billing_email") if role in cells.column_names]
    if "user_id" not in cells.column_names or not roles:
        return None
    users, parts = users_of(cells), []
    for role in roles:
        addresses = pc.utf8_lower(cell.text(cells[role]))
        has_both = pc.and_(
            pc.equal(users, cell.text(cells["user_id"])), pc.match_substring(addresses, "@")
        )
        has_both = pc.and_(has_both, pc.not_equal(pc.utf8_lower(users), addresses))
        parts.append(pa.table({"id": users, "address": addresses}).filter(has_both))
    return pa.concat_tables(parts).group_by(["id", "address"]).aggregate([])


def is_nobody(users: pa.Array) -> pa.Array:
    return pc.is_in(pc.ascii_lower(users), _NOBODY)


def _order_starts(cells: pa.RecordBatch) -> Array:
    orders = cell.text(cells["order_id"])
    unnamed = cell.blank(orders)
    starts = np.ones(len(orders), bool)
    starts[1:] = as_mask(pc.not_equal(orders[1:], orders[:-1])) | unnamed[1:]
    if "timestamp" in cells.column_names and unnamed.any():
        # Some exports leave even the order's number off its later rows.
        order_level = [cell.blank(cells[r]) for r in _ORDER_LEVEL if r in cells.column_names]
        starts[1:] &= ~np.logical_and.reduce(order_level)[1:]
    return starts


def _fill(cells: pa.RecordBatch, starts: Array) -> pa.RecordBatch:
    orders, rows = np.cumsum(starts) - 1, np.arange(len(starts))
    for place, role in enumerate(cells.column_names):
        if role in _ORDER_LEVEL and (blank := cell.blank(cells[role])).any():
            donors = np.full(len(starts), -1)
            donors[orders[~blank]] = rows[~blank]
            sources = np.where(blank & (donors[orders] >= 0), donors[orders], rows)
            cells = cells.set_column(place, role, cells[role].take(sources))
    return cells
