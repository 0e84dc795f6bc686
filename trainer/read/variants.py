"""Several rows can describe one product: its sizes and colours, or its tags one to a row."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_floats, as_mask, offsets_of, places_in
from easerve.catalogue.listing import ALIASES
from easerve.names import name_key
from easerve.text import mean_words
from trainer.read import cells as cell
from trainer.read.shops.shopify import NO_OPTION, OPTIONS

_SINGLE = ("title", "image", "images")  # a product has one, whatever its variants say


@dataclass(frozen=True)
class Grouping:
    ids: pa.Array  # of the products
    products: Array  # of each row
    is_own: Array  # the row describes the product itself, not a variant
    variant_ids: pa.Array  # of each row that is a variant with an id or a name of its own
    aliases: pa.Table

    def any(self, marked: Array) -> Array:
        return np.bincount(self.products[marked], minlength=len(self.ids)) > 0

    def merged(self, values: pa.Array, name: str) -> pa.Array:
        """Short texts that differ become a list, and stock adds up. Else the first value stands."""
        if len(self.ids) == len(values):
            return values
        rows = np.lexsort((~self.is_own, self.products))
        rows = rows[as_mask(values.is_valid())[rows]]
        values, owners = values.take(rows), self.products[rows]
        if name == "stock" and cell.is_number(values.type):
            totals = np.bincount(owners, as_floats(values), len(self.ids))
            return pa.array(totals, mask=np.bincount(owners, minlength=len(self.ids)) == 0)
        if pa.types.is_list(values.type) and name not in _SINGLE:
            return self._lists(values.flatten(), owners[pc.list_parent_indices(values).to_numpy()])
        if pa.types.is_string(values.type) and name not in _SINGLE and mean_words(values) <= 6:
            lists = self._lists(values, owners)
            if pc.max(pc.list_value_length(lists)).as_py() > 1:
                return lists
        present, first = np.unique(owners, return_index=True)
        places = np.full(len(self.ids), -1)
        places[present] = first
        return values.take(pa.array(places, mask=places < 0))

    def _lists(self, values: pa.Array, owners: Array) -> pa.Array:
        codes = values.dictionary_encode().indices.to_numpy()
        first = np.sort(np.unique((owners.astype(np.int64) << 32) + codes, return_index=True)[1])
        lengths = np.bincount(owners[first], minlength=len(self.ids))
        offsets = pa.array(offsets_of(lengths), pa.int32())
        return pa.ListArray.from_arrays(offsets, values.take(first), mask=pa.array(lengths == 0))


def grouping_of(rows: pa.RecordBatch, roles: dict[str, str], other_ids: list[str]) -> Grouping:
    """Every id on a row stands for its parent or, without one, for the row's first id."""
    columns = list(dict.fromkeys([roles.get("item_id") or roles["parent"], *other_ids]))
    keys = [pc.if_else(pc.equal(rows[column], ""), None, rows[column]) for column in columns]
    own = pc.coalesce(*keys)
    products = own
    if "parent" in roles:
        # WooCommerce names a parent by its SKU or as `id:12`.
        parents = pc.replace_substring_regex(rows[roles["parent"]], r"^id:|^0$", "")
        parents = pc.if_else(pc.equal(parents, ""), None, parents)
        if not name_key(roles["parent"]).endswith("handle"):
            parents = pc.coalesce(
                *(own.take(pc.index_in(parents, key, skip_nulls=True)) for key in keys), parents
            )
        products = pc.coalesce(parents, own)
    coded = products.fill_null("").dictionary_encode()
    is_own = as_mask(pc.equal(products, own))
    if "parent" in roles and "title" in roles:
        titled = ~cell.blank(rows[roles["title"]])
        is_own |= titled & name_key(roles["parent"]).endswith("handle")
        keys += _line_names(rows, roles, coded, titled)
    variant_ids = pc.coalesce(*keys)
    variant_ids = pc.if_else(pc.equal(variant_ids, products), None, variant_ids)
    parts = (pa.table([key, coded.indices, variant_ids], schema=ALIASES) for key in keys)
    aliases = pa.concat_tables(parts)
    aliases = aliases.filter(pc.is_valid(aliases["alias"]))
    aliases = aliases.filter(pc.invert(pc.is_in(aliases["alias"], coded.dictionary)))
    first = places_in(aliases["alias"], pc.unique(aliases["alias"]))
    products = coded.indices.to_numpy()
    return Grouping(coded.dictionary, products, is_own, variant_ids, aliases.take(first))


def _line_names(
    rows: pa.RecordBatch, roles: dict[str, str], products: pa.DictionaryArray, titled: Array
) -> list[pa.Array]:
    """How an order names a variant that has no SKU: `Shirt` or `Shirt - Blue / M`."""
    owners, donors = products.indices.to_numpy(), np.zeros(len(products.dictionary), np.int64) - 1
    donors[owners[titled]] = np.flatnonzero(titled)
    sources = np.where(titled, np.arange(len(titled)), donors[owners])
    titles = cell.text(rows[roles["title"]]).take(pa.array(sources, mask=sources < 0))
    names = titles
    for key, joint in OPTIONS.items():
        for column in rows.column_names:
            if name_key(column) == key:
                option = cell.text(rows[column])
                longer = pc.binary_join_element_wise(names, option, joint)
                names = pc.if_else(pc.is_in(option, pa.array(["", NO_OPTION])), names, longer)
    has_sku = ~cell.blank(rows[roles["item_id"]]) if "item_id" in roles else np.zeros_like(titled)
    return [pc.if_else(has_sku, None, names)]
