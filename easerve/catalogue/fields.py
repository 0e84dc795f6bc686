"""The types that an item's field can have."""

from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from easerve.clock import seconds_of

TYPES = {
    "text": pa.string(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.timestamp("s", "UTC"),
    "list": pa.list_(pa.string()),
}
FIXED_KINDS = {"title": "text", "stock": "number", "in_stock": "boolean"}


def kind_of(column_type: pa.DataType) -> str:
    return next(kind for kind, known in TYPES.items() if known == column_type)


def kind_of_value(value: Any) -> str:
    return {str: "text", bool: "boolean", list: "list"}.get(type(value), "number")


def stored(value: Any, kind: str) -> Any:
    """A JSON value as a field of that kind holds it. None if it cannot."""
    if value is None:
        return None
    given = kind_of_value(value)
    if (given, kind) == ("text", "date"):
        try:
            return datetime.fromtimestamp(int(seconds_of(datetime.fromisoformat(value))), UTC)
        except (ValueError, OverflowError):
            return None
    if (given, kind) == ("text", "list"):
        return [value]
    return (float(value) if kind == "number" else value) if given == kind else None
