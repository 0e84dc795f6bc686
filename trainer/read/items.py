"""The items file as a table of products: one row each, with typed fields."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask
from easerve.catalogue.listing import Listing
from easerve.catalogue.stock import STOCK_FIELDS, Stock
from easerve.errors import DataError
from trainer.read import cells as cell
from trainer.read.availability import is_published, variants_in
from trainer.read.fields import typed
from trainer.read.roles import INTERACTION_NAMES, ITEM_NAMES, WEIGHT_NAMES, ColumnFinder
from trainer.read.sources import open_tables
from trainer.read.table import Table
from trainer.read.tally import Tally, check_together
from trainer.read.variants import Grouping, grouping_of
from trainer.recipe import ItemsOptions, Reading
from trainer.source import Source

_RENAMED = ("title", "image", "price", "stock")  # so that every shop's pages can rely on them


def read_items(location: str, options: ItemsOptions) -> tuple[Listing, list[Tally]]:
    source = Source(location, options.items_query, "items")
    finder = ColumnFinder(ITEM_NAMES, "--item-column", options.item_column)
    parts = [_rows(table, finder) for table in open_tables(source, finder, options.encoding)]
    tallies = [tally for *_, tally in parts]
    check_together(tallies)
    rows = pa.concat_tables([rows for rows, *_ in parts], promote_options="permissive")
    rows = rows.combine_chunks().to_batches()[0]
    lines, roles = np.concatenate([lines for _, lines, _ in parts]), tallies[0].columns

    table = Table(tallies[0].source, rows.column_names, lambda _: iter(()))
    other_ids = [column for rank in finder.usual(table, "item_id") for column in rank]
    people = ColumnFinder(INTERACTION_NAMES).usual(
        table, "user_id"
    )  # as in a file of who tagged what
    grouping = grouping_of(rows, roles, other_ids)
    unused = {roles.get(role) for role in ("item_id", "parent", "in_stock")}
    unused |= {*other_ids, *(column for rank in people for column in rank)}
    names = {
        column: role for role, column in roles.items() if role in _RENAMED or role not in ITEM_NAMES
    }

    fields = {"item_id": grouping.ids}
    for column in sorted(rows.column_names, key=lambda column: column not in names):
        name = names.get(column) or field_name(column)
        if column not in unused and name not in fields:
            label = f"{table.name}, column {column}"
            values = typed(rows[column], lines, label, options, is_title=name == "title")
            if values.null_count < len(values):
                fields[name] = grouping.merged(values, name)
    variants, count = variants_in(rows, roles, grouping), len(grouping.ids)
    if roles.keys() & set(STOCK_FIELDS):
        fields["in_stock"] = Stock.of(variants).by_item(variants["item"].to_numpy(), count)
    offered = _published(rows, roles, grouping)
    listing = Listing(pa.table(fields), np.ones(count, bool), offered, grouping.aliases, variants)
    return listing, tallies


def field_name(column: str) -> str:
    """A name that a filter can use: `Body (HTML)` is `body_html`."""
    return re.sub(r"\W+", "_", column.lower()).strip("_") or "field"


def _published(rows: pa.RecordBatch, roles: dict[str, str], grouping: Grouping) -> Array:
    """A product's own row decides. Without one, any published variant will do."""
    published = is_published(rows, roles)
    return grouping.any(published) & ~grouping.any(grouping.is_own & ~published)


def _rows(table: Table, finder: ColumnFinder) -> tuple[pa.Table, Array, Tally]:
    roles = finder.roles(table)
    if "item_id" not in roles and "parent" not in roles:
        raise finder.missing(table, "item_id")
    ids = [roles[role] for role in ("item_id", "parent") if role in roles]
    ids += [column for rank in finder.usual(table, "item_id") for column in rank]
    tally, parts, lines = Tally(table.name, roles), [], [np.empty(0, np.int64)]
    for batch in table.batches(table.columns):
        tally.count(batch)
        named = ~np.logical_and.reduce([cell.blank(batch.cells[column]) for column in ids])
        totals = cell.totals(batch.cells.select(ids), named)
        tally.skip("without an item", batch.lines[~named])
        tally.skip("of totals", batch.lines[totals])
        cells = pa.table(batch.cells.filter(named & ~totals))
        for column in ids:
            place = cells.column_names.index(column)
            cells = cells.set_column(place, column, cell.text(cells[column]))
        parts.append(cells)
        lines.append(batch.lines[named & ~totals])
    tally.kept = sum(map(len, parts))
    rows = pa.concat_tables(parts, promote_options="permissive") if parts else pa.table({})
    return rows, np.concatenate(lines), tally


def read_user_weights(source: Source, reading: Reading) -> dict[str, float]:
    finder = ColumnFinder(WEIGHT_NAMES)
    weights: dict[str, float] = {}
    for table in open_tables(source, finder, reading.encoding):
        roles = finder.roles(table)
        for role in WEIGHT_NAMES.keys() - roles.keys():
            raise finder.missing(table, role)
        for batch in table.batches(list(roles.values())):
            users = cell.text(batch.cells[roles["user_id"]])
            values = cell.numbers(batch.cells[roles["weight"]])
            unreadable = as_mask(pc.not_equal(users, "")) & ~(values >= 0)
            for line in [*batch.broken, *batch.lines[unreadable]]:
                raise DataError(f"{table.name}, line {line}: a weight must be a number, 0 or more.")
            weights.update(zip(users.to_pylist(), values.tolist(), strict=True))
    return weights
