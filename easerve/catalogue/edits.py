"""What was changed by hand about an item, and when such a change gives way to the items file."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.catalogue.listing import Listing
from easerve.catalogue.stock import STOCK_FIELDS

Values: TypeAlias = Mapping[str, tuple[Any, float]]  # by field: a value, and when it was set
_NOTHING: dict[str, Any] = {}


class Edit(NamedTuple):
    """All that is changed about one item. It is stored as JSON."""

    hidden: bool = False
    added: bool = False  # it is offered although the items file does not list it
    fields: Values = _NOTHING
    variants: Mapping[str, Values] = _NOTHING  # stock, by variant id
    resembles: Mapping[str, float] = (
        _NOTHING  # for a new item: shares of others, if they were stored
    )

    def changed(
        self, hidden: bool | None, fields: Mapping[str, Any], variant_id: str | None, now: float
    ) -> "Edit":
        """A value of None takes an earlier one back. A variant keeps its stock, and no more."""
        own, variants = dict(self.fields), {i: dict(values) for i, values in self.variants.items()}
        for name, value in fields.items():
            is_stock = name in STOCK_FIELDS
            target = variants.setdefault(variant_id, {}) if variant_id and is_stock else own
            target[name] = value, now
            if (
                is_stock and not variant_id
            ):  # a word on the whole item replaces those on its variants
                for values in variants.values():
                    values.pop(name, None)
            if value is None:
                del target[name]
        return self._replace(
            hidden=self.hidden if hidden is None else hidden,
            fields=own,
            variants={i: values for i, values in variants.items() if values},
            resembles={} if fields.keys() - STOCK_FIELDS else self.resembles,
        )

    def joined(self, later: "Edit") -> "Edit":
        """Both, with the values of `later` where both have one."""
        ids = {*self.variants, *later.variants}
        return later._replace(
            hidden=self.hidden or later.hidden,
            added=self.added or later.added,
            fields={**self.fields, **later.fields},
            variants={i: {**self.variants.get(i, {}), **later.variants.get(i, {})} for i in ids},
        )


Edits: TypeAlias = Mapping[str, Edit]  # by item id


def after_load(
    edits: Edits, old: Listing, new: Listing, read_at: float
) -> tuple[dict[str, Edit], dict[str, Edit]]:
    """The edits once `new` has replaced `old`, and the parts of them that gave way.

    A value gives way if the file's own value changed, unless it was set after the file was read.
    """
    item_ids = pa.array(edits, pa.string())
    variant_ids = pa.array({i for edit in edits.values() for i in edit.variants}, pa.string())
    names = {name for edit in edits.values() for name in edit.fields}
    changed = _changed(*(_item_values(listing, item_ids, names) for listing in (old, new)))
    restocked = _changed(*(_variant_values(listing, variant_ids) for listing in (old, new)))

    def split(key: str, values: Values, changes: set[tuple[str, str]]) -> tuple[Values, Values]:
        gone = {n: pair for n, pair in values.items() if (key, n) in changes and pair[1] < read_at}
        return {n: pair for n, pair in values.items() if n not in gone}, gone

    kept, yielded, moved = {}, {}, []
    for (item_id, edit), row in zip(edits.items(), new.rows_of(item_ids).tolist(), strict=True):
        fields, gone = split(item_id, edit.fields, changed)
        parts = {i: split(i, values, restocked) for i, values in edit.variants.items()}
        variants, gone_variants = ({i: p[k] for i, p in parts.items() if p[k]} for k in (0, 1))
        is_listed = row >= 0 and bool(new.listed[row])
        kept[item_id] = Edit(edit.hidden, edit.added and not is_listed, fields, variants)
        if gone or gone_variants or (edit.added and is_listed):
            yielded[item_id] = Edit(False, edit.added and is_listed, gone, gone_variants)
        if is_listed and kept[item_id] != Edit() and (owner := new.ids[row].as_py()) != item_id:
            moved.append((item_id, owner))
    for item_id, owner in moved:  # what was an item is now a variant of another
        edit = kept[item_id]
        stock = {name: pair for name, pair in edit.fields.items() if name in STOCK_FIELDS}
        variants = {**edit.variants, **({item_id: stock} if stock else {})}
        kept[owner] = Edit(edit.hidden, variants=variants).joined(kept.get(owner, Edit()))
        kept[item_id], yielded[item_id] = Edit(), edits[item_id]
    return kept, yielded


def _item_values(listing: Listing, ids: pa.Array, names: set[str]) -> dict[tuple[str, str], Any]:
    rows = listing.rows_of(ids)
    is_listed = np.append(listing.listed, False)[rows]
    given = list(names & {*listing.items.column_names} - {*listing.from_orders})
    table = listing.items.select(given).take(rows[is_listed]) if given else pa.table({})
    return _by_cell(ids.filter(is_listed), table)


def _variant_values(listing: Listing, ids: pa.Array) -> dict[tuple[str, str], Any]:
    found = listing.variants.filter(pc.is_in(listing.variants["variant_id"], ids))
    return _by_cell(found["variant_id"], found.select(STOCK_FIELDS))


def _by_cell(ids: pa.Array, table: pa.Table) -> dict[tuple[str, str], Any]:
    keys, columns = ids.to_pylist(), table.to_pydict().items()
    return {(key, name): v for name, values in columns for key, v in zip(keys, values, strict=True)}


def _changed(old: dict[tuple[str, str], Any], new: dict[tuple[str, str], Any]) -> set[Any]:
    """An item that has left the file keeps its edits, in case it comes back."""
    present = {key for key, _ in new}
    return {cell for cell in {*old, *new} if cell[0] in present and old.get(cell) != new.get(cell)}
