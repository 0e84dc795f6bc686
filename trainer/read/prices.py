"""An item's `price` is what it costs today: its sale price, while that holds."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array
from trainer.read import cells as cell
from trainer.read.fields import settled_numbers, typed
from trainer.read.tally import Tally
from trainer.read.times import Times
from trainer.recipe import ItemsOptions


def price_fields(
    rows: pa.RecordBatch, lines: Array, tally: Tally, options: ItemsOptions
) -> dict[str, pa.Array]:
    roles, source = tally.columns, tally.source

    def label(role: str) -> str:
        return f"{source}, column {roles[role]}"

    def seconds(cells: pa.Array, role: str) -> Array:
        times = Times(label(role), options.date_order)
        times.add(cells, lines)
        return times.settle()

    prices: dict[str, Array] = {
        role: settled_numbers(
            cell.without_currency(rows[roles[role]]), label(role), options.decimal
        )
        for role in ("price", "sale_price")
        if role in roles and not pa.types.is_nested(rows[roles[role]].type)
    }
    fields = {role: pa.array(values, from_pandas=True) for role, values in prices.items()}
    if "price" in roles and ("price" not in prices or np.isnan(prices["price"]).all()):
        fields["price"] = typed(
            rows[roles["price"]], lines, label("price"), options
        )  # such as `$$`
    elif "price" in roles:
        unreadable = lines[np.isnan(prices["price"]) & ~cell.blank(rows[roles["price"]])]
        if len(unreadable):
            tally.notes.append(f"{len(unreadable):,} prices are no numbers (line {unreadable[0]}).")
    if "sale_price" not in prices or not (holds := prices["sale_price"] > 0).any():
        return fields
    bounds = [
        (seconds(rows[roles[r]], r), r == "sale_until")
        for r in ("sale_from", "sale_until")
        if r in roles
    ]
    if "sale_period" in roles:
        period = cell.text(rows[roles["sale_period"]])
        for cut, is_end in (("/.*", False), (".*/", True)):
            bounds.append(
                (seconds(pc.replace_substring_regex(period, cut, ""), "sale_period"), is_end)
            )
    for moments, is_end in bounds:
        last_day = 86400 * (moments % 86400 == 0)  # a date without a time includes that day
        holds &= ~(moments + last_day < time.time() if is_end else moments > time.time())
    today = np.where(holds, prices["sale_price"], prices.get("price", np.nan))
    regular = {"regular_price": fields["price"]} if "price" in fields else {}
    return fields | {"price": pa.array(today, from_pandas=True)} | regular
