"""The items file as a listing: one row for each product, with typed fields."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask
from easerve.catalogue.listing import Listing
from easerve.catalogue.stock import STOCK_FIELDS, Stock
from easerve.errors import DataError
from easerve.names import name_key
from trainer.read import cells as cell
from trainer.read.availability import Availability
from trainer.read.fields import settled_numbers, typed
from trainer.read.formats.sources import open_tables
from trainer.read.formats.table import Table
from trainer.read.ids import as_ids, is_rounded
from trainer.read.inventory import with_inventory
from trainer.read.prices import price_fields
from trainer.read.problems import Problems
from trainer.read.roles import ColumnFinder
from trainer.read.shops import INTERACTION_NAMES, ITEM_NAMES
from trainer.read.tally import Tally, check_together
from trainer.read.variants import grouping_of
from trainer.recipe import ItemsOptions
from trainer.source import Source


def read_items(
    location: str, options: ItemsOptions, id_column: str | None = None
) -> tuple[Listing, list[Tally]]:
    with open_items(location, options) as file:
        return file.read(id_column)


@contextmanager
def open_items(location: str, options: ItemsOptions) -> Iterator["ItemsFile"]:
    finder = ColumnFinder(ITEM_NAMES, "--item-column", options.item_column)
    with open_tables(Source(location, options.items_query, "items"), finder, options) as tables:
        yield ItemsFile(tables, finder, options)


class ItemsFile:
    def __init__(self, tables: list[Table], finder: ColumnFinder, options: ItemsOptions) -> None:
        self._tables, self._finder, self._options = tables, finder, options
        self.columns = tables[0].columns

    def lacks(self, role: str) -> bool:
        with suppress(DataError):  # reading it will say what is wrong
            return self._finder.find(self._tables[0], role) is None
        return False

    def read(self, id_column: str | None) -> tuple[Listing, list[Tally]]:
        """`id_column` is what the orders call their items. A column of that name is the id here."""
        parts, problems, options = [], Problems(), self._options
        for table in self._tables:
            with problems.noted():
                parts.append(self._rows(table, self._roles(table, id_column)))
        problems.stop()
        tallies = [tally for *_, tally in parts]
        check_together(tallies, options.skip_bad_rows)
        rows = pa.concat_tables([rows for rows, *_ in parts], promote_options="permissive")
        rows, tally = rows.combine_chunks().to_batches()[0], tallies[0]
        lines = np.concatenate([lines for _, lines, _ in parts])
        if options.inventory:
            rows, counted = with_inventory(rows, tally, options)
            tallies += counted
        elif "tracker" in tally.columns and "stock" not in tally.columns:
            tally.notes.append(
                "It has no quantities, as with several Shopify locations, so sold-out products are "
                "offered. Export the inventory too, and add --inventory FILE."
            )
        return self._listing(rows, lines, tally), tallies

    def _roles(self, table: Table, id_column: str | None) -> dict[str, str]:
        roles, given = self._finder.roles(table), self._finder.given
        by_key = {name_key(column): column for column in table.columns}
        shared = by_key.get(name_key(id_column or ""))
        if (
            shared
            and "item_id" not in given
            and shared not in (*roles.values(), *self._other_ids(table))
        ):
            roles["item_id"] = shared
        if "item_id" not in roles and "parent" not in roles:
            raise self._finder.missing(table, "item_id")
        # `Game Name` goes with `Game_ID`.
        title = by_key.get(name_key(roles.get("item_id", "")).removesuffix("id") + "name")
        return roles | {"title": title} if title and "title" not in {*roles, *given} else roles

    def _other_ids(self, table: Table) -> list[str]:
        return [column for rank in self._finder.usual(table, "item_id") for column in rank]

    def _rows(self, table: Table, roles: dict[str, str]) -> tuple[pa.Table, Array, Tally]:
        main = [roles[role] for role in ("item_id", "parent") if role in roles]
        ids = list(dict.fromkeys([*main, *self._other_ids(table)]))
        tally, parts, lines = Tally.of(table, roles), [], [np.empty(0, np.int64)]
        for batch in table.batches(table.columns):
            tally.count(batch)
            kept = np.logical_or.reduce([_names_something(batch.cells[column]) for column in ids])
            tally.skip("without an item", batch.lines[~kept])
            for why, rows in (
                ("of totals", cell.totals(batch.cells.select(ids), kept)),
                ("repeating the header", as_mask(pc.equal(cell.text(batch.cells[ids[0]]), ids[0]))),
            ):
                tally.skip(why, batch.lines[rows & kept])
                kept &= ~rows
            cells = pa.table(batch.cells.filter(kept))
            for column in ids:
                cells = cells.set_column(
                    table.columns.index(column), column, cell.text(cells[column])
                )
            parts.append(cells)
            lines.append(batch.lines[kept])
        tally.kept = sum(map(len, parts))
        whole = pa.concat_tables(parts, promote_options="permissive") if parts else pa.table({})
        for column in ids if parts else ():
            values = whole[column].combine_chunks()
            if column not in main and (rounded := is_rounded(values)).true_count:
                tally.notes.append(
                    f"{rounded.true_count:,} ids in {column} have lost digits, and are not used."
                )
                values = pc.if_else(rounded, "", values)
            values = as_ids(values, f"{table.name}, column {column}")
            whole = whole.set_column(table.columns.index(column), column, values)
        return whole, np.concatenate(lines), tally

    def _listing(self, rows: pa.RecordBatch, lines: Array, tally: Tally) -> Listing:
        roles, options = tally.columns, self._options
        table = Table(tally.source, rows.column_names, lambda _: iter(()))
        availability = Availability(rows, roles, tally.source, options, self._finder.given)
        other_ids = self._other_ids(table)
        grouping = grouping_of(rows, roles, other_ids)
        people = ColumnFinder(INTERACTION_NAMES).usual(table, "user_id")  # who tagged what
        tally.unused = [column for rank in people for column in rank]

        # These have the same names in every shop, so that its pages can rely on them.
        by_row = {}
        if "title" in roles:
            by_row["title"] = typed(rows[roles["title"]], lines, "title", options, is_title=True)
        if "image" in roles:
            by_row |= _image_fields(rows[roles["image"]])
        by_row |= price_fields(rows, lines, tally, options)
        if "stock" in roles:
            by_row["stock"] = pa.array(
                settled_numbers(
                    rows[roles["stock"]],
                    f"{tally.source}, column {roles['stock']}",
                    options.decimal,
                ),
                from_pandas=True,
            )
        done = {*other_ids, *tally.unused}
        done |= {roles.get(role, "") for role in ("item_id", "parent", "in_stock", *by_row)}
        renamed = {column: role for role, column in roles.items() if role not in ITEM_NAMES}
        for column in sorted(
            set(rows.column_names) - done, key=lambda c: (c not in renamed, table.columns.index(c))
        ):
            name = renamed.get(column) or field_name(column)
            if name in ("item_id", *by_row):
                tally.unused.append(column)
            else:
                by_row[name] = typed(
                    rows[column], lines, f"{tally.source}, column {column}", options
                )

        fields = {"item_id": grouping.ids}
        fields |= {n: grouping.merged(v, n) for n, v in by_row.items() if v.null_count < len(v)}
        if empty := [name for name in by_row if name not in {*fields, "stock"}]:
            tally.notes.append(f"Empty, or too deeply nested to be fields: {', '.join(empty)}.")
        variants, count = availability.variants(grouping), len(grouping.ids)
        if roles.keys() & set(STOCK_FIELDS):
            fields["in_stock"] = Stock.of(variants).by_item(variants["item"].to_numpy(), count)
        offered = availability.offered(grouping)
        return Listing(pa.table(fields), np.ones(count, bool), offered, grouping.aliases, variants)


def field_name(column: str) -> str:
    """A name that a filter can use: `Body (HTML)` is `body_html`."""
    return re.sub(r"\W+", "_", column.lower().removeprefix("g:")).strip("_") or "field"


def _names_something(cells: pa.Array) -> Array:
    """A rule of dashes, or the like, does not."""
    return as_mask(pc.match_substring_regex(cell.text(cells), r"[^-=_*`~.\s]"))


def _image_fields(cells: pa.Array) -> dict[str, pa.Array]:
    """`image` is one picture. Where a cell has several, `images` has them all."""
    if not pa.types.is_nested(cells.type):
        text = pc.replace_substring_regex(cell.text(cells), r"\s*[,|;]\s*(https?://)|, +", "\n\\1")
        cells = pc.split_pattern(pc.if_else(pc.equal(text, ""), None, text), "\n")
    elif not pa.types.is_list(cells.type) or pa.types.is_nested(cells.type.value_type):
        return {"image": pa.nulls(len(cells))}
    lengths = pc.list_value_length(cells)
    cells = pc.if_else(pc.equal(lengths, 0), None, cells).cast(pa.list_(pa.string()))
    several = {"images": cells} if (pc.max(lengths).as_py() or 0) > 1 else {}
    return {"image": pc.list_element(cells, 0)} | several
