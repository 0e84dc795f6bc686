"""The roles of a file of interactions: by its columns' names, and then by their values."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.activity.kinds import meaning_of
from easerve.errors import DataError
from easerve.names import name_key
from trainer.read import cells as cell
from trainer.read.formats.table import Table
from trainer.read.ids import coded
from trainer.read.orders import USER_ROLES
from trainer.read.roles import ColumnFinder, listing
from trainer.read.shops import PAIRED
from trainer.read.words import ORDER_MEANINGS, Words
from trainer.recipe import Reading

FEWEST_ROWS = 20  # to judge a column by
_NO_RATING = r"hour|day|week|month|year|quarter|rank|index|line|step|page|size|slot|(id|no|number)$"


def roles_in(
    table: Table, finder: ColumnFinder, reading: Reading, item_columns: Sequence[str]
) -> dict[str, str]:
    """`item_columns` are those of the items file."""
    roles, names = finder.roles(table), {name_key(column): column for column in table.columns}
    for (name, beside), role in PAIRED.items():
        if name in names and beside in names:
            roles.setdefault(role, names[name])
    if not roles.keys() & set(USER_ROLES):
        raise finder.missing(table, "user_id")
    if "count" not in finder.given and roles.keys() & {"order_id", "price", "quantity", "rating"}:
        roles.pop("count", None)  # in an order it is a parcel's weight, or the like
    if set(table.columns) - set(roles.values()) or "order_id" in roles or "count" in roles:
        _judge_by_values(table, roles, finder, Words(reading.status), item_columns)
    if "item_id" not in roles and not ("order_id" in roles and "title" in roles):
        raise finder.missing(table, "item_id")
    if "timestamp" in roles:
        roles.pop("position", None)
    if reading.min_rating is not None and "rating" not in roles:
        raise DataError(
            f"--min-rating needs a rating column, and {table.name} has none. {listing(table)}"
        )
    return roles


def _judge_by_values(
    table: Table,
    roles: dict[str, str],
    finder: ColumnFinder,
    words: Words,
    item_columns: Sequence[str],
) -> None:
    sample = table.sample()

    def unused() -> list[str]:
        free = (column for column in table.columns if column not in roles.values())
        return [column for column in free if not pa.types.is_nested(sample[column].type)]

    def is_open(role: str) -> bool:
        return role not in roles and role not in finder.given

    if "item_id" not in finder.given:
        usual = [column for rank in finder.usual(table, "item_id") for column in rank]
        if column := _item_column(sample, roles, usual, unused(), item_columns):
            roles["item_id"] = column
        else:
            roles.pop("item_id", None)
    for role in {"count", "rating"} & roles.keys() - finder.given.keys():
        filled = sample[roles[role]].filter(~cell.blank(sample[roles[role]]))
        if name_key(roles[role]) != "rating" and 2 * np.isnan(cell.numbers(filled)).sum() > len(
            filled
        ):
            del roles[role]
    for column in unused() if len(sample) >= FEWEST_ROWS else ():
        values = coded(sample[column])
        if not 2 <= len(values.dictionary) <= 50:
            continue
        is_event = np.array([bool(meaning_of(name, {})) for name in values.dictionary.to_pylist()])
        is_status, is_void = (words.mean(values, *ORDER_MEANINGS[first:]) for first in (0, 1))
        if is_open("status") and is_status.mean() > 0.6 and is_void.any():
            roles["status"] = column
        elif is_open("event") and is_event.sum() > 1 and is_event[values.indices].mean() > 0.6:
            roles["event"] = column
    is_plain = not roles.keys() & {"quantity", "price", "order_id"} and "item_id" in roles
    for column in unused() if is_plain and is_open("rating") and is_open("count") else ():
        if _could_be_ratings(sample, column, roles):
            rating, count = (shlex.quote(f"{role}={column}") for role in ("rating", "count"))
            raise DataError(
                f"{table.name}: {column!r} could be a rating, whose low values should not count. "
                f"Add --column {rating}, or --column {count} if more only means keener, "
                "or --column rating=none if it is neither."
            )


def _item_column(
    sample: pa.RecordBatch,
    roles: dict[str, str],
    usual: list[str],
    unused: list[str],
    shared: Sequence[str],
) -> str | None:
    """A usual column that does not number an order's lines, or else one that both files have."""
    others = [*usual, *([roles["title"]] if "title" in roles else [])]
    if usual and "order_id" in roles and len(others) > 1:
        counts = [pc.count_distinct(sample[column]).as_py() for column in others]
        fewest, orders = min((n for n in counts if n > 1), default=1), sample[roles["order_id"]]
        return next((c for c in usual if not _numbers_lines(sample[c], orders, fewest)), None)
    if usual:
        return roles.get("item_id")
    in_both = [column for column in unused if name_key(column) in map(name_key, shared)]
    ids = [
        column
        for column in in_both or unused
        if re.search(r"(?i)(id|code|key|no|nr)$", name_key(column))
    ]
    found = ids or in_both
    return found[0] if len(found) == 1 and (in_both or "order_id" not in roles) else None


def _numbers_lines(cells: pa.Array, orders: pa.Array, fewest_distinct: int) -> bool:
    """Whether each line has a number of its own, or its place in its order."""
    numbers, orders = cell.numbers(cells), coded(orders).indices.to_numpy()
    if np.isnan(numbers).any() or len(numbers) < 2:
        return False
    if len(np.unique(numbers)) == len(numbers):
        return fewest_distinct < 0.9 * len(numbers)
    is_first = np.append(True, orders[1:] != orders[:-1])
    return bool((numbers == np.where(is_first, 1, np.roll(numbers, 1) + 1)).mean() > 0.95)


def _could_be_ratings(sample: pa.RecordBatch, column: str, roles: dict[str, str]) -> bool:
    """A few small numbers that are no property of the user or of the item."""
    values = cell.numbers(sample[column])
    given = ~np.isnan(values)
    distinct, codes = np.unique(values[given], return_inverse=True)
    if re.search(_NO_RATING, name_key(column)) or given.sum() < max(FEWEST_ROWS, len(values) / 2):
        return False
    if not (3 <= len(distinct) <= 21 and distinct[0] >= -1 and distinct[-1] <= 10):
        return False
    for role in (next(role for role in USER_ROLES if role in roles), "item_id"):
        owners = coded(sample[roles[role]]).indices.to_numpy()[given]
        owner_count = len(np.unique(owners))
        if owner_count < len(owners) and len(np.unique(owners * 21 + codes)) == owner_count:
            return False
    return True
