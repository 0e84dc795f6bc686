"""Put the export's recent order lines into the reports."""

from collections import defaultdict
from math import isfinite
from typing import NamedTuple

from sqlalchemy import delete, select

from easerve.activity.users import People, as_bytes, user_key
from easerve.arrays import spans
from easerve.clock import DAY
from easerve.results.lines import MOST_AMOUNT, Exported, Line, amount_of, order_key
from easerve.state import ledger
from easerve.state.database import Database, insert_new
from easerve.state.erasures import erased_keys
from easerve.state.links import families
from easerve.state.tables import erased_users, links, order_lines
from trainer.dataset.dataset import Dataset

ORDERS_AT_ONCE = 300  # under the write lock, for which events wait
Key = tuple[bytes, str]


class _Sale(NamedTuple):
    buyer: bytes
    exported: Exported


def record_orders(data: Dataset, secret: bytes, database: Database) -> None:
    """Only what has changed is written. A line that the export has dropped was cancelled."""
    if not data.lines or not data.people:
        return
    people = data.people[0]
    sales = _sales(data, people, secret)
    if not sales:
        return
    relinked = _link_addresses(people, {sale.buyer for sale in sales.values()}, database)
    times = [sale.exported.time for sale in sales.values()]
    first, last = min(times), max(times)
    with database.reading() as connection:
        recent = select(order_lines).where(order_lines.c.time >= first - 2 * DAY)
        stored = {(r.order_key, r.item_id): ledger.line_of(r) for r in connection.execute(recent)}
        changed = ledger.orders_of(connection, relinked)
        unnamed = [line for line in stored.values() if line.told.get("unnamed")]
        owners = families(connection, {line.buyer for line in unnamed})
    changed |= {
        key[0]
        for key, sale in sales.items()
        if key not in stored or tuple(stored[key].told.get("exported", ())) != sale.exported
    }
    dropped = {
        key
        for key, line in stored.items()
        if key not in sales and first < line.told.get("exported", [0])[0] < last
    }
    # A purchase that was posted without its order's number gives way to the export's line.
    bought = defaultdict(list)
    for (_, item_id), sale in sales.items() if unnamed else ():
        bought[sale.buyer, item_id].append(sale.exported.time)
    for line in unnamed:
        if any(
            abs(time - line.time) < DAY
            for key in owners[line.buyer]
            for time in bought[key, line.item_id]
        ):
            dropped.add((line.order_key, line.item_id))
    by_order = defaultdict(list)
    for key in sales:
        by_order[key[0]].append(key)
    orders = sorted(changed | {order for order, _ in dropped})
    for part in spans(len(orders), ORDERS_AT_ONCE):
        with (
            database.transaction() as connection,
            ledger.settling(connection, orders[part]) as lines,
        ):
            own = {key: sales[key] for order in orders[part] for key in by_order.get(order, ())}
            buyers = erased_users.c.user_key.in_({sale.buyer for sale in own.values()})
            erased = set(connection.scalars(select(erased_users).where(buyers)))
            for key in dropped & lines.keys():
                del lines[key]
            for key, (buyer, exported) in own.items():
                if buyer not in erased:
                    line = lines.setdefault(key, Line(*key, buyer, exported.time))
                    line.told["exported"] = list(exported)


def _sales(data: Dataset, people: People, secret: bytes) -> dict[Key, _Sale]:
    """A return under a number of its own is of its user's latest purchase of the item."""
    assert data.lines
    lines = data.lines.sort_by([("time", "ascending"), ("quantity", "descending")])
    persons = {
        user: people.find(user_key(user, secret)) for user in lines["user"].unique().to_pylist()
    }
    orders = {order: order_key(order, secret) for order in lines["order"].unique().to_pylist()}
    sales: dict[Key, _Sale] = {}
    latest: dict[tuple[bytes, str], Key] = {}
    columns = (
        lines[name].to_pylist()
        for name in ("order", "user", "item_id", "time", "price", "quantity")
    )
    for order, user, item_id, time, price, quantity in zip(*columns, strict=True):
        if persons[user].user is None or not isfinite(quantity):
            continue
        key, buyer = (orders[order], item_id), persons[user].keys[0]
        if quantity < 0:
            if (key := key if key in sales else latest.get((buyer, item_id), key)) in sales:
                before = sales[key].exported
                sales[key] = _Sale(buyer, before._replace(returned=before.returned - quantity))
        elif order:
            before = sales[key].exported if key in sales else Exported(time, 0, None, 0)
            amount = before.amount
            if 0 <= price * quantity <= MOST_AMOUNT:
                amount = (amount or 0) + amount_of(price, quantity)
            sales[key] = _Sale(
                buyer, before._replace(quantity=before.quantity + quantity, amount=amount)
            )
            latest[buyer, item_id] = key
    return sales


def _link_addresses(people: People, buyers: set[bytes], database: Database) -> set[bytes]:
    """So that a click under an address counts for an order under an id. Returns the new ones."""
    erased = set(as_bytes(erased_keys(database)))
    wanted = {(other, key) for key in buyers - erased for other in people.find(key).keys[1:]}
    with database.transaction() as connection:
        pairs = select(links.c.other_key, links.c.user_key).where(~links.c.is_merge)
        known = set(connection.execute(pairs))
        gone = [other for other, _ in known - wanted]
        for part in spans(len(gone), 1000):
            connection.execute(delete(links).where(links.c.other_key.in_(gone[part])))
        if new := wanted - known:
            rows = [{"other_key": o, "user_key": u, "is_merge": False, "number": 0} for o, u in new]
            connection.execute(insert_new(connection, links), rows)
    return {user for _, user in new}
