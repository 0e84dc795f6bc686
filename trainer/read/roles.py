"""Which column plays which role."""

from collections.abc import Sequence

from easerve.errors import DataError, SettingsError
from easerve.names import name_key
from trainer.read.table import Table
from trainer.recipe import named_values

# Best first. The names in one string rank equally, so two of them in one file are a tie.
Names = dict[str, tuple[str, ...]]
_ITEM_ID = (
    "itemid",
    "productid movieid articleid contentid bookid trackid artistid stockcode productcode asin isbn",
    "sku lineitemsku variantsku itemsku productsku",
)
_TITLE = ("title", "lineitemname productname itemname producttitle")
INTERACTION_NAMES: Names = {
    "user_id": (
        "userid",
        "customerid customeruserid clientid memberid accountid visitorid buyerid reviewerid",
        "user customer customeruser customernumber customerno client uid",
    ),
    "email": ("email customeremail emailaddress", "billingemail emailbilling"),
    "session_id": ("sessionid", "session usersession"),
    "order_id": (
        "orderid",
        "ordernumber orderno invoiceno invoicenumber invoiceid transactionid basketid",
        "order invoice",
    ),
    "item_id": (*_ITEM_ID, "item product", "variationid"),
    "title": (*_TITLE, "description"),
    "price": ("unitprice", "lineitemprice", "price"),
    "timestamp": (
        "timestamp",
        "createdat orderdate invoicedate eventtime purchasedate datecreated datetime",
        "date",
        "time ts",
    ),
    "position": ("position",),
    "rating": ("rating", "stars"),
    "quantity": ("quantity lineitemquantity", "qty quantityrefund itemquantity"),
    "event": ("event eventtype eventname", "action interaction"),
    "status": ("financialstatus orderstatus", "status"),
    "cancelled": ("cancelledat canceledat",),
}
ITEM_NAMES: Names = {
    "item_id": (*_ITEM_ID, "id item product"),
    "parent": ("handle urlhandle", "parent parentid parentsku", "itemgroupid"),
    "title": (*_TITLE, "name"),
    "image": ("image imageurl", "imagesrc productimageurl imagelink images"),
    "price": ("price", "variantprice regularprice"),
    "stock": ("stock", "variantinventoryqty inventoryquantity stockquantity inventory"),
    "in_stock": ("instock", "stockstatus availability"),
    "published": ("published publishedononlinestore", "available active"),
    "status": ("status",),
    "visibility": ("visibilityincatalog",),
    "backorders": ("variantinventorypolicy continuesellingwhenoutofstock backordersallowed",),
    "tracker": ("variantinventorytracker inventorytracker",),
}
WEIGHT_NAMES: Names = {"user_id": INTERACTION_NAMES["user_id"], "weight": ("weight",)}


class ColumnFinder:
    """Finds columns by the user's options first, then by their usual names."""

    def __init__(self, names: Names, option: str = "", assignments: Sequence[str] = ()) -> None:
        self._names, self.option = names, option
        self.given = named_values(option, list(assignments))
        usual = {name for ranks in names.values() for rank in ranks for name in rank.split()}
        self._known = usual | {
            name_key(name) for name in self.given.values() if not name.isdecimal()
        }
        self.by_position = any(name.isdecimal() for name in self.given.values())

    def refuse_unknown_roles(self) -> None:
        for role in self.given.keys() - self._names.keys():
            raise SettingsError(
                f"{self.option} does not know the role {role!r}. Use: {', '.join(self._names)}."
            )

    def known_among(self, cells: Sequence[str]) -> int:
        """How many of a row's cells are column names, which is how a header is recognised."""
        return sum(name_key(cell) in self._known for cell in cells)

    def usual(self, table: Table, role: str) -> list[list[str]]:
        """The columns with a usual name for the role, rank by rank."""
        ranks = (rank.split() for rank in self._names.get(role, ()))
        return [[column for column in table.columns if name_key(column) in rank] for rank in ranks]

    def find(self, table: Table, role: str) -> str | None:
        if role in self.given:
            return self._given(table, role)
        taken = {self._given(table, other) for other in self.given}
        for rank in self.usual(table, role):
            matches = [column for column in rank if column not in taken]
            if len(matches) > 1:
                raise DataError(
                    f"{table.name}: {' and '.join(map(repr, matches))} could each be the {role}. "
                    f"Choose with {self.option} {role}=COLUMN. {listing(table)}"
                )
            if matches:
                return matches[0]
        return None

    def roles(self, table: Table) -> dict[str, str]:
        found = {role: self.find(table, role) for role in self._names | self.given}
        return {role: column for role, column in found.items() if column}

    def missing(self, table: Table, role: str) -> DataError:
        advice = (
            f" Name it with {self.option} {role}=COLUMN, or by its number if there is no header."
        )
        return DataError(
            f"{table.name} has no {role} column.{advice * bool(self.option)} {listing(table)}"
        )

    def _given(self, table: Table, role: str) -> str | None:
        name = self.given[role]
        if name in table.columns:
            return name
        if name.isdecimal() and 1 <= int(name) <= len(table.columns):
            return table.columns[int(name) - 1]
        for column in table.columns:
            if name_key(column) == name_key(name):
                return column
        if name == "none":
            return None
        raise DataError(
            f"{self.option} {role}={name}: {table.name} has no such column. {listing(table)}"
        )


def listing(table: Table) -> str:
    return f"Its columns are: {', '.join(column[:40] for column in table.columns[:100])}."


def header_among(rows: Sequence[Sequence[str]], finder: ColumnFinder) -> tuple[int, list[str]]:
    """How many rows come before the data, and the columns' names.

    The header is the row with the most known names; failing that, the first of the widest.
    """
    place = max(range(len(rows)), key=lambda r: (*_header_merit(rows[r], finder), -r))
    if finder.by_position and finder.known_among(rows[place]) < 2:
        return 0, _distinct_names([""] * max(map(len, rows)))
    return place + 1, _distinct_names(rows[place])


def _header_merit(row: Sequence[str], finder: ColumnFinder) -> tuple[int, int]:
    return finder.known_among(row), sum(bool(cell.strip()) for cell in row)


def _distinct_names(header: Sequence[str]) -> list[str]:
    """A repeated name gains a `_`, so that it still ties."""
    names: list[str] = []
    for place, cell in enumerate(header, 1):
        name = cell.strip() or f"column {place}"
        while name in names:
            name += "_"
        names.append(name)
    return names
