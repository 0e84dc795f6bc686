"""The items that a model knows. Everywhere else an item is its row number here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from easerve.compiled import Array


@dataclass(frozen=True)
class Catalogue:
    items: pa.Table  # `item_id`, sorted as text, then the typed fields
    aliases: pa.Table  # other ids of an item: `alias`, and its row number as `item`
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


def in_stock(items: pa.Table) -> Array:
    """By the `in_stock` field. An item is in stock unless that says otherwise."""
    if "in_stock" not in items.column_names:
        return np.ones(len(items), bool)
    return items["in_stock"].fill_null(True).to_numpy()
