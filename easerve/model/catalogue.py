"""The items that a model knows. Everywhere else an item is its row number here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from easerve.compiled import Array
from easerve.errors import RequestError

Visible: TypeAlias = tuple[str, ...] | None  # the fields that a caller may use; None for all


@dataclass(frozen=True)
class Catalogue:
    items: pa.Table  # `item_id`, sorted as text, then the typed fields
    aliases: pa.Table  # other ids of an item: `alias`, and its row number as `item`
    listed: Array  # bool: in the items file, or there is none
    offered: Array  # bool: may be recommended while it is in stock
    popularity: Array  # float32: orders the items that the model says nothing about

    def __len__(self) -> int:
        return self.items.num_rows

    @cached_property
    def available(self) -> Array:
        return self.offered & in_stock(self.items)

    @cached_property
    def ids(self) -> list[str]:
        return self.items["item_id"].to_pylist()

    @cached_property
    def index(self) -> dict[str, int]:
        """Row numbers by id or alias."""
        aliases = self.aliases.to_pydict()
        index = dict(zip(aliases["alias"], aliases["item"], strict=True))
        index.update(zip(self.ids, range(len(self)), strict=True))
        return index

    def names(self, visible: Visible) -> list[str]:
        """The id, and the fields that this caller may use."""
        return [n for n in self._columns if visible is None or n in visible or n == "item_id"]

    def column(self, name: str, visible: Visible) -> pa.Array:
        """A private field is refused in the same words as one that does not exist."""
        if name not in self.names(visible):
            raise RequestError(
                "unknown_field",
                f"This caller has no field {name!r}. Use: {', '.join(self.names(visible))}."
                + " EASERVE_PUBLIC_FIELDS opens others to callers without the key."
                * (visible is not None),
            )
        return self._columns[name]

    def fields(self, rows: list[int], names: list[str], visible: Visible) -> list[dict[str, Any]]:
        columns = {name: self.column(name, visible) for name in names}
        return [{name: column[row].as_py() for name, column in columns.items()} for row in rows]

    @cached_property
    def _columns(self) -> dict[str, pa.Array]:
        columns = zip(self.items.column_names, self.items.columns, strict=True)
        return {n: c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for n, c in columns}


def in_stock(items: pa.Table) -> Array:
    """By the `in_stock` field. An item is in stock unless that says otherwise."""
    if "in_stock" not in items.column_names:
        return np.ones(len(items), bool)
    return items["in_stock"].fill_null(True).to_numpy()
