"""What the items file says about whether a product can be sold. Silence means that it can."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.columns import flags
from easerve.compiled import Array
from trainer.read import cells as cell
from trainer.read.products import Grouping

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


def in_stock(rows: pa.RecordBatch, roles: dict[str, str], grouping: Grouping) -> Array | None:
    """For each product: whether any variant can be ordered. None if the file does not say."""
    if not roles.keys() & {"stock", "in_stock"}:
        return None
    sold_out = _says(rows, roles, "in_stock", rf"{_NO}|out.?of.?stock|sold.?out")
    speaks = sold_out | _says(rows, roles, "in_stock", ".+")
    if "stock" in roles:
        stock = cell.numbers(rows[roles["stock"]])
        is_counted = _says(rows, roles, "tracker", ".+") if "tracker" in roles else True
        can_wait = _says(rows, roles, "backorders", "continue|1|true|yes|notify")
        sold_out |= (stock <= 0) & is_counted & ~can_wait
        speaks |= ~np.isnan(stock)
    # Where variants say, the product's own row is only their summary, unless it is a variant too.
    speaks &= ~(
        grouping.is_own
        & ("in_stock" in roles)
        & grouping.any(speaks & ~grouping.is_own)[grouping.products]
    )
    return grouping.any(speaks & ~sold_out) | ~grouping.any(speaks)


def _says(rows: pa.RecordBatch, roles: dict[str, str], role: str, pattern: str) -> Array:
    if role not in roles:
        return np.zeros(len(rows), bool)
    return flags(pc.match_substring_regex(cell.text(rows[roles[role]]), f"(?i)^({pattern})$"))
