"""What the items file says about whether a product can be sold. Silence means that it can."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask
from easerve.catalogue.stock import VARIANTS, Stock
from trainer.read import cells as cell
from trainer.read.variants import Grouping

_NO = r"0|false|no|n"


def is_published(rows: pa.RecordBatch, roles: dict[str, str]) -> Array:
    """For each row."""
    return ~(
        _says(rows, roles, "published", rf"{_NO}|-1")
        | _says(rows, roles, "visibility", "hidden")
        | _says(
            rows,
            roles,
            "status",
            "draft|archived|unlisted|unpublished|private|pending|trash|inactive|disabled|discontinued",
        )
    )


def variants_in(rows: pa.RecordBatch, roles: dict[str, str], grouping: Grouping) -> pa.Table:
    """Each thing that can be ordered, with what the file says about its stock."""
    counts = np.full(len(rows), np.nan)
    if "stock" in roles:
        is_counted = _says(rows, roles, "tracker", ".+") if "tracker" in roles else True
        counts = np.where(is_counted, cell.numbers(rows[roles["stock"]]), np.nan)
    sold_out = _says(rows, roles, "in_stock", rf"{_NO}|out.?of.?stock|sold.?out")
    # A count says more than a yes does.
    says_yes = _says(rows, roles, "in_stock", ".+") & np.isnan(counts)
    stock = Stock(
        counts,
        np.where(sold_out, 0, np.where(says_yes, 1, np.nan)),
        _says(rows, roles, "backorders", "continue|1|true|yes|notify"),
    )
    speaks = ~np.isnan(stock.counts) | ~np.isnan(stock.in_stock)
    is_variant = as_mask(grouping.variant_ids.is_valid())
    # A product's own row sums its variants up, and stands in for those that say nothing.
    is_summary = ~is_variant & grouping.any(is_variant)[grouping.products]
    has_none = grouping.any(is_summary & ~stock.can_be_ordered())[grouping.products]
    stock.in_stock[is_variant & ~speaks & has_none] = 0
    columns = (
        pc.coalesce(grouping.variant_ids, grouping.ids.take(grouping.products)),
        grouping.products,
        pa.array(stock.counts, from_pandas=True),
        pa.array(stock.in_stock > 0, mask=np.isnan(stock.in_stock)),
        stock.backorders,
    )
    return pa.table(columns, schema=VARIANTS).filter(is_variant | (speaks & ~is_summary))


def _says(rows: pa.RecordBatch, roles: dict[str, str], role: str, pattern: str) -> Array:
    if role not in roles:
        return np.zeros(len(rows), bool)
    return as_mask(pc.match_substring_regex(cell.text(rows[roles[role]]), f"(?i)^({pattern})$"))
