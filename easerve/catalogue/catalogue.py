"""The catalogue as it stands: a listing with the edits applied.

Everywhere else an item is its row number here. An edit makes a new catalogue, which shares all
that it leaves alone with the old one, and never renumbers a row.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, read_only
from easerve.catalogue.column import Column
from easerve.catalogue.edited_stock import edited_stock
from easerve.catalogue.edits import Edit, Edits
from easerve.catalogue.fields import FIXED_KINDS, TYPES, kind_of, kind_of_value, stored
from easerve.catalogue.listing import Listing, in_one_piece
from easerve.catalogue.titles import title_keys, titles_in
from easerve.errors import RequestError

Visible: TypeAlias = tuple[str, ...] | None  # the fields that a caller may use; None for all


@dataclass(frozen=True)
class Catalogue:
    listing: Listing  # its rows come first, and then the items that edits added
    ids: list[str]
    index: dict[str, int]  # row numbers, by id or alias
    columns: dict[str, Column]
    excluded: Array  # bool: the recipe says that it is no product
    hidden: Array
    added: Array
    available: Array  # bool: it may be recommended now
    titles: Array  # each item's `title_keys`, or empty if none has a title
    edited_fields: frozenset[str] = frozenset()

    @classmethod
    def of(cls, listing: Listing, excluded: Array | None = None) -> "Catalogue":
        """`excluded` holds row numbers."""
        ids, aliases = listing.ids.to_pylist(), listing.aliases
        index = dict(zip(aliases["alias"].to_pylist(), aliases["item"].to_pylist(), strict=True))
        index.update(zip(ids, range(len(ids)), strict=True))
        names, none = listing.items.column_names, np.zeros(len(ids), bool)
        columns = {name: Column.of(in_one_piece(listing.items[name])) for name in names}
        marked = none.copy()
        marked[[] if excluded is None else excluded] = True
        available, titles = listing.available & ~marked, titles_in(listing.items)
        return cls(listing, ids, index, columns, marked, none, none, available, titles)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def table(self) -> pa.Table:
        return pa.table({name: column.whole for name, column in self.columns.items()})

    def names(self, visible: Visible) -> list[str]:
        """The id, and the fields that this caller may use."""
        return [n for n in self.columns if visible is None or n in visible or n == "item_id"]

    def column(self, name: str, visible: Visible) -> Column:
        """A private field is refused in the same words as one that does not exist."""
        if name not in self.columns or not (
            visible is None or name in visible or name == "item_id"
        ):
            raise RequestError(
                "unknown_field",
                f"This caller has no field {name!r}. Use: {', '.join(self.names(visible))}."
                + " EASERVE_PUBLIC_FIELDS opens others to callers without the key."
                * (visible is not None),
            )
        return self.columns[name]

    def fields(self, rows: list[int], names: list[str], visible: Visible) -> list[dict[str, Any]]:
        columns = {name: self.column(name, visible) for name in names}
        return [{name: column.value(row) for name, column in columns.items()} for row in rows]

    def kind_of(self, name: str) -> str | None:
        column = self.columns.get(name)
        return FIXED_KINDS.get(name) or (kind_of(column.type) if column else None)

    def is_listed(self, row: int) -> bool:
        return row < len(self.listing) and bool(self.listing.listed[row])

    def edited(self, edits: Edits) -> "Catalogue":
        """Each edit replaces that item's earlier one."""
        grown = self._grown([i for i, edit in edits.items() if edit.added and i not in self.index])
        found = ((grown.index.get(item_id), item_id) for item_id in edits)
        by_row = {row: edits[i] for row, i in found if row is not None and grown.ids[row] == i}
        return grown._applied(dict(sorted(by_row.items()))) if by_row else grown

    def _grown(self, new_ids: list[str]) -> "Catalogue":
        if not new_ids:
            return self
        rows = np.arange(len(self), len(self) + len(new_ids))
        columns = {name: column.grown(len(new_ids)) for name, column in self.columns.items()}
        columns["item_id"] = columns["item_id"].with_values(rows, pa.array(new_ids))
        index = self.index.copy()
        index.update(zip(new_ids, rows.tolist(), strict=True))
        masks: dict[str, Any] = {
            name: np.append(getattr(self, name), np.zeros(len(new_ids), bool))
            for name in ("excluded", "hidden", "added", "available")
        }
        titles = np.pad(self.titles, (0, len(new_ids) * bool(len(self.titles))))
        ids = self.ids + new_ids
        return replace(self, ids=ids, index=index, columns=columns, titles=titles, **masks)

    def _applied(self, by_row: dict[int, Edit]) -> "Catalogue":
        rows, edits = np.array(list(by_row)), list(by_row.values())
        changes = [{name: value for name, (value, _) in edit.fields.items()} for edit in edits]
        for place, stock in edited_stock(self.listing, by_row).items():
            changes[place] |= stock
        kinds = {n: kind_of_value(v) for change in reversed(changes) for n, v in change.items()}
        columns, edited_fields = dict(self.columns), self.edited_fields.union(kinds)
        in_listing = pa.array(rows, mask=rows >= len(self.listing))
        own, in_stock = self.listing.items, np.ones(len(rows), bool)
        titles = self.titles
        # A field that this edit leaves out goes back to the file's value.
        for name in sorted(edited_fields | columns.keys() & {"in_stock"}):
            kind = self.kind_of(name) or kinds[name]
            values = pa.array([stored(change.get(name), kind) for change in changes], TYPES[kind])
            if name not in columns or columns[name].type != values.type:
                columns[name] = Column.of(pa.nulls(len(self), values.type))
            elif name in own.column_names and own[name].type == values.type:
                values = pc.coalesce(values, in_one_piece(own[name]).take(in_listing))
            columns[name] = columns[name].with_values(rows, values)
            if name == "title":
                titles = np.pad(self.titles, (0, len(self) - len(self.titles)))
                titles[rows] = title_keys(values)
            if name == "in_stock":
                in_stock = values.fill_null(True).to_numpy(zero_copy_only=False)

        hidden, added, available = self.hidden.copy(), self.added.copy(), self.available.copy()
        hidden[rows] = [edit.hidden for edit in edits]
        added[rows] = [edit.added and not self.is_listed(row) for row, edit in by_row.items()]
        offered = np.append(self.listing.offered, False)[np.minimum(rows, len(self.listing))]
        available[rows] = (offered | added[rows]) & in_stock & ~hidden[rows] & ~self.excluded[rows]
        return replace(
            self,
            columns=columns,
            hidden=hidden,
            added=added,
            available=available,
            titles=read_only(titles),
            edited_fields=edited_fields,
        )
