"""Order lines, the placement that each is credited to, and the daily totals that they add up to.

Every change goes through `settling`, which adds the difference that it makes to the totals. So a
report reads a few rows, however many events there are.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import orjson
from sqlalchemy import Connection, Table, bindparam, delete, select

from easerve.clock import DAY
from easerve.results.lines import CLAIM_SECONDS, CREDIT_SECONDS, Line, Posted
from easerve.state.database import select_in, upsert
from easerve.state.links import families
from easerve.state.tables import day_items, day_totals, events, order_lines

SHOP = ""  # stands for a placement in the totals of all orders
Lines = dict[tuple[bytes, str], Line]
_CLAIMS = select(events.c.order_key, events.c.user_key, events.c.time).where(
    events.c.order_key.is_not(None)
)
_CLICKS = select(*events.c["user_key", "item_id", "time", "number", "placement"]).where(
    events.c.placement.is_not(None)
)
_DELETE = delete(order_lines).where(
    order_lines.c.order_key == bindparam("order"), order_lines.c.item_id == bindparam("item")
)


@contextmanager
def settling(connection: Connection, orders: Iterable[bytes]) -> Iterator[Lines]:
    """These orders' lines, to change, add to or delete from. It needs the write lock."""
    rows = select_in(connection, select(order_lines), order_lines.c.order_key, set(orders))
    lines = {(row.order_key, row.item_id): line_of(row) for row in rows}
    stored, before = {key: _row(line) for key, line in lines.items()}, _totals(lines.values())
    yield lines
    _credit(connection, list(lines.values()))
    changed = [row for key, line in lines.items() if (row := _row(line)) != stored.get(key)]
    upsert(connection, order_lines, changed, adding=False)
    if gone := stored.keys() - lines.keys():
        connection.execute(_DELETE, [{"order": order, "item": item} for order, item in gone])
    change = _totals(lines.values())
    change.subtract(before)
    _add(connection, change)


def post(connection: Connection, posted: Sequence[Posted]) -> None:
    named = [one for one in posted if one.order_key]
    with settling(connection, (one.order_key for one in named if one.order_key)) as lines:
        for one in named:
            assert one.order_key
            new = Line(one.order_key, one.item_id, one.buyer, one.time)
            lines.setdefault((one.order_key, one.item_id), new).post(one)
    for one in posted:
        if not one.order_key:
            keys = families(connection, [one.buyer])[one.buyer]
            bought = select(order_lines.c.order_key).where(
                order_lines.c.buyer.in_(keys),
                order_lines.c.item_id == one.item_id,
                order_lines.c.is_sold,
                order_lines.c.time + 0 <= one.time,
            )
            if order := connection.scalar(
                bought.order_by((order_lines.c.time + 0).desc()).limit(1)
            ):
                post(connection, [one._replace(order_key=order)])


def credit_again(
    connection: Connection, keys: Iterable[bytes], orders: Iterable[bytes] = ()
) -> None:
    """After a merge, a claim or a click from the past."""
    with settling(connection, [*orders, *orders_of(connection, families(connection, keys))]):
        pass


def orders_of(connection: Connection, keys: Iterable[bytes]) -> set[bytes]:
    keys, query = list(keys), select(order_lines.c.order_key)
    sides = (
        select_in(connection, query, order_lines.c[name], keys) for name in ("buyer", "claimer")
    )
    return {order for side in sides for (order,) in side}


def count_clicks(
    connection: Connection, clicks: Iterable[tuple[float, str]], each: int = 1
) -> None:
    counts = Counter(
        (day_totals, int(time // DAY), placement, "clicks") for time, placement in clicks
    )
    _add(connection, {key: each * count for key, count in counts.items()})


def line_of(row: Any) -> Line:
    return Line(**row._asdict() | {"told": orjson.loads(row.told)})


def _row(line: Line) -> dict[str, Any]:
    return vars(line) | {"told": orjson.dumps(line.told).decode()}


def _credit(connection: Connection, lines: list[Line]) -> None:
    """Clicks and claims expire, so a line keeps what it has unless it finds better."""
    claims = defaultdict(list)
    for order, user, time in select_in(
        connection, _CLAIMS, events.c.order_key, {n.order_key for n in lines}
    ):
        claims[order].append((time, user))
    for line in lines:
        near = [(abs(t - line.ordered_at), t, user) for t, user in claims.get(line.order_key, ())]
        claimed_at = None
        if near and min(near)[0] <= CLAIM_SECONDS:
            _, claimed_at, line.claimer = min(near)
        line.conclude(claimed_at)
    people = families(connection, {key for n in lines for key in (n.buyer, n.claimer) if key})
    clicks = defaultdict(list)
    for user, item_id, *click in select_in(connection, _CLICKS, events.c.user_key, people):
        clicks[user, item_id].append(tuple(click))
    for line in lines:
        for key in filter(
            None, (line.claimer, line.buyer)
        ):  # the buyer's own click has the last word
            found = [c for own in people[key] for c in clicks.get((own, line.item_id), ())]
            if in_time := [click for click in found if _is_in_time(click[0], line)]:
                time, _, placement = max(in_time)
                if key == line.buyer or time >= (line.clicked_at or 0):
                    line.clicked_at, line.placement = time, placement
        if line.clicked_at is not None and not _is_in_time(line.clicked_at, line):
            line.clicked_at = line.placement = None


def _is_in_time(clicked_at: float, line: Line) -> bool:
    return 0 <= line.time - clicked_at <= CREDIT_SECONDS


def _totals(lines: Iterable[Line]) -> Counter[tuple[Any, ...]]:
    """By the table, the values of its key, and the column."""
    totals, first_days = Counter[tuple[Any, ...]](), dict[tuple[bytes, str], int]()
    for line in lines:
        day = int(line.ordered_at // DAY)
        for placement in (SHOP, line.placement) if line.is_sold else ():
            if placement is not None:
                totals[day_totals, day, placement, "revenue"] += line.revenue
                order = line.order_key, placement
                first_days[order] = min(day, first_days.get(order, day))
            if placement:
                totals[day_items, placement, line.item_id, day, "revenue"] += line.revenue
                totals[day_items, placement, line.item_id, day, "orders"] += 1
    totals.update(
        (day_totals, day, placement, "orders") for (_, placement), day in first_days.items()
    )
    return totals


def _add(connection: Connection, change: dict[Any, int]) -> None:
    rows: dict[Table, dict[tuple[Any, ...], dict[str, Any]]] = {day_totals: {}, day_items: {}}
    for (table, *key, column), amount in change.items():
        if amount:
            empty = dict.fromkeys(table.c.keys(), 0) | dict(zip(table.c.keys(), key, strict=False))
            rows[table].setdefault(tuple(key), empty)[column] = amount
    for table, own in rows.items():
        upsert(connection, table, list(own.values()), adding=True)
