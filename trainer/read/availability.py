"""What the items file says about whether a product can be sold. Silence means that it can."""

import re
from collections import Counter
from collections.abc import Container

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask
from easerve.catalogue.stock import VARIANTS, Stock
from easerve.errors import DataError
from easerve.names import name_key
from trainer.read import cells as cell
from trainer.read.shops import ITEM_NAMES
from trainer.read.shops.woocommerce import NEEDED
from trainer.read.variants import Grouping
from trainer.read.words import ITEM_MEANINGS, Words, unknown_words
from trainer.recipe import ItemsOptions

MOST_WORDS = 12  # in a column that is a flag, not prose


class Availability:
    def __init__(
        self,
        rows: pa.RecordBatch,
        roles: dict[str, str],
        source: str,
        options: ItemsOptions,
        given: Container[str],
    ) -> None:
        """Stops on words that it cannot be sure of. `given` are the roles that the user named."""
        self._rows, self._roles, self._words = rows, roles, Words(options.status)
        known = (*ITEM_MEANINGS, "backorder", "as its parent", "draft")
        for role in {"stock", "in_stock", "published"} & roles.keys():
            unknown = self._words.unknown(rows[roles[role]], *known)
            unknown = Counter(
                {
                    w: n
                    for w, n in unknown.items()
                    if not re.search(r"(?i)\d|^\W*$|^n/?a$|^nu?ll|^nan$", w)
                }
            )
            if 0 < len(unknown) <= MOST_WORDS:
                label = f"{source}, column {roles[role]}"
                raise unknown_words(label, unknown, ITEM_MEANINGS, f"--item-column {role}=none")
        self._refuse_untranslated(source, given)

    def offered(self, grouping: Grouping) -> Array:
        """For each product. Its own row decides; without one, any published variant will do."""
        # A column named Available may hold quantities, where 2 is two in stock.
        may_count = name_key(self._roles.get("published", "")) in ITEM_NAMES["published"][1].split()
        no = ("unavailable", "draft") if may_count else ("unavailable", "draft", "not live")
        published = ~(
            self._says("published", *no)
            | self._says("visibility", "draft")
            | self._says("status", "draft")
        )
        return grouping.any(published) & ~grouping.any(grouping.is_own & ~published)

    def variants(self, grouping: Grouping) -> pa.Table:
        """Each thing that can be ordered, with what the file says about its stock."""
        counts = np.full(len(self._rows), np.nan)
        if "stock" in self._roles:
            is_counted = self._is_filled("tracker") if "tracker" in self._roles else True
            counts = np.where(is_counted, cell.numbers(self._rows[self._roles["stock"]]), np.nan)
        uncounted = np.isnan(counts)
        in_words = (
            uncounted & np.isnan(cell.numbers(self._rows[self._roles["stock"]]))
            if "stock" in self._roles
            else ~uncounted
        )
        sold_out = self._says("in_stock", "unavailable") | (
            in_words & self._says("stock", "unavailable")
        )
        says_yes = uncounted & (
            self._is_filled("in_stock") | (in_words & self._says("stock", "available", "backorder"))
        )
        stock = Stock(
            counts,
            np.where(sold_out, 0, np.where(says_yes, 1, np.nan)),  # a count says more than a yes
            self._says("backorders", "takes backorders") | self._says("in_stock", "backorder"),
        )
        speaks = ~uncounted | ~np.isnan(stock.in_stock)
        is_variant = as_mask(grouping.variant_ids.is_valid())
        # A product's own row sums its variants up, and stands in for those that say nothing.
        is_summary = ~is_variant & grouping.any(is_variant)[grouping.products]
        has_none = grouping.any(is_summary & ~stock.can_be_ordered())[grouping.products]
        stock.in_stock[is_variant & has_none & (~speaks | self._says("stock", "as its parent"))] = 0
        columns = (
            pc.coalesce(grouping.variant_ids, grouping.ids.take(grouping.products)),
            grouping.products,
            pa.array(stock.counts, from_pandas=True),
            pa.array(stock.in_stock > 0, mask=np.isnan(stock.in_stock)),
            stock.backorders,
        )
        return pa.table(columns, schema=VARIANTS).filter(is_variant | (speaks & ~is_summary))

    def _refuse_untranslated(self, source: str, given: Container[str]) -> None:
        """A WooCommerce export in a language that is not known here."""
        free = [c for c in self._rows.column_names if c not in self._roles.values()]
        texts = [c for c in free if pa.types.is_string(self._rows[c].type)]
        if "published" in self._roles or "published" in given:
            return
        types = [c for c in texts if self._words.mean(self._rows[c][:200], "product type").all()]
        if types and name_key(types[0]) != "type":
            wanted = [role for role in ("item_id", "title", "price", *NEEDED) if role not in given]
            raise DataError(
                f"{source} is a WooCommerce export whose headers are translated, so drafts and "
                "sold-out products cannot be told. Export it with the site's language set to "
                "English, or name these columns (item_id is the SKU; `none` if it lacks one):\n  "
                + " ".join(f"--item-column {role}=COLUMN" for role in wanted)
                + f"\nIts columns are: {', '.join(self._rows.column_names)}."
            )

    def _is_filled(self, role: str) -> Array:
        if role not in self._roles:
            return np.zeros(len(self._rows), bool)
        return ~cell.blank(self._rows[self._roles[role]])

    def _says(self, role: str, *meanings: str) -> Array:
        if role not in self._roles:
            return np.zeros(len(self._rows), bool)
        return self._words.mean(self._rows[self._roles[role]], *meanings)
