"""The catalogue as the shop's files give it, before any edit."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask, places_in, places_of
from easerve.catalogue.stock import VARIANTS

ALIASES = pa.schema({"alias": pa.string(), "item": pa.int32(), "variant_id": pa.string()})


@dataclass(frozen=True)
class Listing:
    items: pa.Table  # `item_id`, and then the typed fields
    listed: Array  # bool: the items file has it
    offered: Array  # bool: the shop sells it, whenever it is in stock
    aliases: pa.Table = field(default_factory=ALIASES.empty_table)
    variants: pa.Table = field(default_factory=VARIANTS.empty_table)
    from_orders: tuple[str, ...] = ()  # the fields whose values the items file did not give

    def __len__(self) -> int:
        return self.items.num_rows

    @cached_property
    def ids(self) -> pa.Array:
        return in_one_piece(self.items["item_id"])

    @cached_property
    def available(self) -> Array:
        if "in_stock" not in self.items.column_names:
            return self.offered
        return self.offered & self.items["in_stock"].fill_null(True).to_numpy()

    def rows_of(self, ids: pa.Array) -> Array:
        """The item that each id or alias stands for, or -1."""
        rows = places_in(self.ids, ids)
        if len(self.aliases) and (rows < 0).any():
            by_alias = np.append(self.aliases["item"], -1)[places_in(self.aliases["alias"], ids)]
            rows = np.where(rows < 0, by_alias, rows).astype(np.int32)
        return rows

    def variants_among(self, ids: list[str]) -> dict[str, str]:
        """Those of the ids that name one variant of an item, each with that variant's own id."""
        found = self.aliases.filter(pc.is_in(self.aliases["alias"], pa.array(ids))).drop_null()
        return dict(zip(found["alias"].to_pylist(), found["variant_id"].to_pylist(), strict=True))

    def arranged(self, rows: Array, ids: pa.Array) -> "Listing":
        """Every row in a new order. Row -1 is an item that is not listed, named by `ids`."""
        taken, places = pa.array(rows, mask=rows < 0), np.empty(len(self) + 1, np.int32)
        places[rows] = np.arange(len(rows))
        items = self.items.take(taken)

        def renumbered(table: pa.Table) -> pa.Table:
            return table.set_column(1, "item", pa.array(places[table["item"].to_numpy()]))

        return replace(
            self,
            items=items.set_column(0, "item_id", pc.coalesce(items["item_id"], ids)),
            listed=np.append(self.listed, False)[rows],
            offered=np.append(self.offered, False)[rows],
            aliases=renumbered(self.aliases),
            variants=renumbered(self.variants).sort_by("item"),
        )

    def including(self, ids: pa.Array) -> "Listing":
        """Sorted by id, with a row that is not offered for each of these ids that it lacks."""
        missing = pc.unique(ids.filter(self.rows_of(ids) < 0))
        every = pa.concat_arrays([self.ids, missing])
        order = pc.sort_indices(every).to_numpy().astype(np.int64)
        return self.arranged(np.where(order < len(self), order, -1), every.take(order))

    def starting_with(self, ids: pa.Array) -> "Listing":
        """These items first and in this order, which is how a model numbers them."""
        if ids.equals(self.ids):
            return self
        rows = self.rows_of(ids).copy()
        # Where several ids stand for one item, its own id gets it, or else the first.
        claims = np.argsort(places_in(self.ids, ids) < 0, kind="stable")
        losers = np.ones(len(rows), bool)
        losers[claims[np.unique(rows[claims], return_index=True)[1]]] = False
        rows[losers] = -1
        others = np.setdiff1d(np.arange(len(self)), rows)
        return self.arranged(
            np.append(rows, others), pa.concat_arrays([ids, self.ids.take(others)])
        )

    def with_sales(self, sold: pa.Table) -> "Listing":
        """With the items of the orders, and those of the orders' fields that it lacks."""
        sold_ids = in_one_piece(sold["item_id"])
        listing = self.including(sold_ids)
        rows = listing.rows_of(sold_ids)
        items, names = (
            listing.items,
            [n for n in sold.column_names if n not in self.items.column_names],
        )
        for name in names:
            given = as_mask(in_one_piece(sold[name]).is_valid())
            places = places_of(rows[given], len(listing))
            values = sold[name].filter(given).take(pa.array(places, mask=places < 0))
            items = items.append_column(name, values)
        return replace(listing, items=items, from_orders=tuple(names))

    def write(self, sink: pa.NativeFile) -> None:
        """As four Arrow IPC streams, one after the other."""
        states = pa.table({"listed": self.listed, "offered": self.offered})
        states = states.replace_schema_metadata({"from_orders": ",".join(self.from_orders)})
        for table in (self.items, states, self.aliases, self.variants):
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table.combine_chunks())

    @classmethod
    def read(cls, content: pa.Buffer) -> "Listing":
        """The tables are views of `content`."""
        source = pa.BufferReader(content)
        items, states, aliases, variants = (pa.ipc.open_stream(source).read_all() for _ in range(4))
        from_orders = tuple(
            filter(None, states.schema.metadata[b"from_orders"].decode().split(","))
        )
        listed, offered = (as_mask(in_one_piece(column)) for column in states.columns)
        return cls(items, listed, offered, aliases, variants, from_orders)


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    """Without a copy where it already is."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
