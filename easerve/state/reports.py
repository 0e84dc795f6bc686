"""What each placement has earned, from the daily totals."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from easerve.results.lines import MILLION
from easerve.state.counts import IMPRESSIONS, read_counts
from easerve.state.documents import get_document
from easerve.state.ledger import SHOP
from easerve.state.tables import day_items, day_totals

TOP_ITEMS, EPOCH = 10, date(1970, 1, 1)
NOTE = (
    "Credited is not caused. A purchase is credited to the placement where its buyer last clicked "
    "the item, in the seven days before, though they may have bought it anyway. An experiment with "
    "a holdout measures what a placement adds."
)


class Figures(BaseModel):
    impressions: int
    clicks: int
    orders: int
    revenue: float


class Day(Figures):
    day: date


class Period(Figures):
    days: list[Day] = Field(description="Those with anything to report, in UTC.")


class TopItem(BaseModel):
    item_id: str
    orders: int
    revenue: float


class PlacementReport(Period):
    name: str
    top_items: list[TopItem]


class Report(BaseModel):
    placements: list[PlacementReport]
    shop: Period = Field(
        description="All orders, and the impressions and clicks of all placements."
    )
    note: str = NOTE
    generated: bool = Field(False, description="It includes the demo's generated traffic.")


def has_reports(connection: Connection) -> bool:
    return bool(
        get_document(connection, "placements")
        or connection.execute(select(day_totals).limit(1)).first()
    )


def report_of(connection: Connection, names: Iterable[str], since: date, until: date) -> Report:
    """`names` are reported even if they have nothing to show."""
    first, last = (since - EPOCH).days, (until - EPOCH).days
    sums: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0] * 4))
    for day, name, count in read_counts(connection, IMPRESSIONS, first, last):
        for own in (name, SHOP):
            sums[own][day][0] += count
    totals = select(day_totals).where(day_totals.c.day.between(first, last))
    for day, name, clicks, orders, revenue in connection.execute(totals):
        sums[name][day][2:] = orders, revenue
        for own in (name, SHOP):
            sums[own][day][1] += clicks
    placements = [
        PlacementReport(
            name=name,
            top_items=_top_items(connection, name, first, last),
            **dict(_period(sums[name])),
        )
        for name in sorted({*names, *sums} - {SHOP})
    ]
    return Report(placements=placements, shop=_period(sums[SHOP]))


def _period(days: dict[int, list[int]]) -> Period:
    def figures(values: Iterable[int]) -> dict[str, float]:
        impressions, clicks, orders, revenue = values
        return {
            "impressions": impressions,
            "clicks": clicks,
            "orders": orders,
            "revenue": revenue / MILLION,
        }

    each = [
        {"day": EPOCH + timedelta(day)} | figures(days[day])
        for day in sorted(days)
        if any(days[day])
    ]
    return Period.model_validate(
        figures(map(sum, zip([0] * 4, *days.values(), strict=True))) | {"days": each}
    )


def _top_items(connection: Connection, name: str, first: int, last: int) -> list[TopItem]:
    orders, revenue = func.sum(day_items.c.orders), func.sum(day_items.c.revenue)
    query = (
        select(day_items.c.item_id, orders, revenue)
        .where(day_items.c.placement == name, day_items.c.day.between(first, last))
        .group_by(day_items.c.item_id)
        .having(orders > 0)
        .order_by(revenue.desc(), orders.desc(), day_items.c.item_id)
    )
    rows = connection.execute(query.limit(TOP_ITEMS))
    return [
        TopItem(item_id=item, orders=count, revenue=int(amount) / MILLION)
        for item, count, amount in rows
    ]
