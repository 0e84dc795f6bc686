"""An order line, from all that the shop has said of it. Money is whole millionths, and so exact."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from easerve.activity.users import user_key
from easerve.clock import DAY

MILLION = 10**6
MOST_AMOUNT = 1e10  # of one line
CREDIT_SECONDS = 7 * DAY  # from a click to a purchase
CLAIM_SECONDS = 26 * 3600  # from an order to a browser's claim. An export may give only the date.


def amount_of(price: float, quantity: float) -> int:
    return round(Decimal(repr(price)) * Decimal(repr(quantity)) * MILLION)


def order_key(order_id: str, secret: bytes) -> bytes:
    """Shopify writes `#1001` in some places and `1001` in others."""
    return user_key(f"order\0{order_id.strip().removeprefix('#')}", secret)


class Posted(NamedTuple):
    """A purchase or a return that the shop has posted."""

    order_key: bytes | None  # a return without one is of the buyer's latest purchase of the item
    item_id: str
    buyer: bytes
    time: float
    is_return: bool
    part: str  # tells a line's variants, or its returns, apart
    quantity: float | None  # None for a return of all of it
    amount: int | None
    has_order_id: bool = True


class Exported(NamedTuple):
    time: float
    quantity: float
    amount: int | None
    returned: float


@dataclass
class Line:
    order_key: bytes
    item_id: str
    buyer: bytes
    time: float  # as nearly as is known, for comparing with a click. Its day is `ordered_at`'s.
    claimer: bytes | None = None  # the browser that says that the order was its own
    is_sold: bool = False
    revenue: int = 0
    placement: str | None = None
    clicked_at: float | None = None
    told: dict[str, Any] = field(default_factory=dict)

    def post(self, posted: Posted) -> None:
        """The same thing told twice changes nothing."""
        if posted.is_return:
            self.told.setdefault("returns", {})[posted.part] = posted.quantity
        else:
            self.told.setdefault("parts", {})[posted.part] = posted.quantity, posted.amount
            self.told.setdefault("posted_at", posted.time)
            self.buyer = posted.buyer
            if not posted.has_order_id:
                self.told["unnamed"] = True

    def conclude(self, claimed_at: float | None) -> None:
        """The export has the last word on quantity and price, and a post or a claim on the time."""
        parts = self.told.get("parts", {}).values()
        quantity, amount = sum(q for q, _ in parts), sum(a or 0 for _, a in parts)
        returns = self.told.get("returns", {}).values()
        returned = float("inf") if None in returns else sum(returns)
        if stored := self.told.get("exported"):
            exported = Exported(*stored)
            if exported.amount is not None or not quantity or not exported.quantity:
                quantity, amount = exported.quantity, exported.amount or 0
            returned = max(returned, exported.returned)  # one return can arrive both ways too
            is_date = exported.time % DAY == 0
            if claimed_at and (is_date or _is_zones_apart(exported.time, claimed_at)):
                self.told["claimed_at"] = claimed_at
            self.time = self.told.get("claimed_at", exported.time + is_date * (DAY - 1))
        self.time, self.is_sold = self.told.get("posted_at", self.time), quantity > 0
        kept = Decimal(repr(max(0, quantity - returned)))
        self.revenue = round(amount * kept / Decimal(repr(quantity))) if self.is_sold else 0

    @property
    def ordered_at(self) -> float:
        """By the shop's own word."""
        return self.told.get("posted_at") or (self.told.get("exported") or [self.time])[0]


def _is_zones_apart(first: float, second: float) -> bool:
    """Whether they are one moment, to five minutes, on the clocks of any two time zones."""
    return (first - second + 300) % 1800 < 600
