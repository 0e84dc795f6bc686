"""The one rule for stock, whether the figures come from the items file or from an edit."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from easerve.arrays import Array, as_floats, as_mask

VARIANTS = pa.schema(
    {
        "variant_id": pa.string(),  # the item's own id, where it has no variants
        "item": pa.int32(),
        "stock": pa.float64(),  # missing where the shop does not count it
        "in_stock": pa.bool_(),  # the shop's own word, which beats the count
        "backorders": pa.bool_(),
    }
)
STOCK_FIELDS = ("stock", "in_stock")


class Stock(NamedTuple):
    """Of some variants. NaN stands for a figure that is missing."""

    counts: Array
    in_stock: Array  # 1, 0 or NaN
    backorders: Array

    @classmethod
    def of(cls, variants: pa.Table) -> "Stock":
        counts, in_stock = (as_floats(variants[name].combine_chunks()) for name in STOCK_FIELDS)
        return cls(counts.copy(), in_stock.copy(), as_mask(variants["backorders"].combine_chunks()))

    def can_be_ordered(self) -> Array:
        """A variant about which nothing is known can be."""
        by_count = ~(self.counts <= 0) | self.backorders
        return np.where(np.isnan(self.in_stock), by_count, self.in_stock > 0)

    def by_item(self, items: Array, item_count: int) -> Array:
        """An item is in stock if any of its variants can be ordered, or if it has none."""
        orderable = np.bincount(items, self.can_be_ordered(), item_count)
        return (orderable > 0) | (np.bincount(items, minlength=item_count) == 0)
