"""Which column plays which role."""

import re
from collections.abc import Sequence

from easerve.errors import DataError, SettingsError
from trainer.read.table import Table
from trainer.recipe import named_values

# Best first. The names in one string rank equally, so two of them in one file are a tie.
USUAL_NAMES = {
    "user_id": (
        "userid",
        "customerid clientid memberid accountid visitorid buyerid",
        "user customer client uid",
    ),
    "item_id": (
        "itemid",
        "productid movieid articleid contentid bookid trackid stockcode asin isbn",
        "sku",
        "item product",
    ),
    "timestamp": ("timestamp", "datetime date time"),
    "position": ("position",),
    "rating": ("rating", "stars"),
    "quantity": ("quantity", "qty"),
    "weight": ("weight",),
}


def plain(name: str) -> str:
    """A column's name without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


class Finder:
    """Finds columns by the user's `--column` options first, then by their usual names."""

    def __init__(self, assignments: list[str]) -> None:
        self.given = named_values("--column", assignments)
        for role in self.given.keys() - USUAL_NAMES.keys():
            raise SettingsError(
                f"--column does not know the role {role!r}. Use one of: {', '.join(USUAL_NAMES)}."
            )
        usual = {name for ranks in USUAL_NAMES.values() for rank in ranks for name in rank.split()}
        self._known = usual | {"id", "title", "name"} | set(map(plain, self.given.values()))

    def known_among(self, cells: Sequence[str]) -> int:
        """How many of a row's cells are column names, which is how a header is recognised."""
        return sum(plain(cell) in self._known for cell in cells)

    def find(self, table: Table, role: str, last_resort: str = "") -> str | None:
        if role in self.given and (column := named(table, self.given[role])):
            return column
        for rank in (*USUAL_NAMES[role], last_resort):
            matches = [column for column in table.columns if plain(column) in rank.split()]
            if len(matches) > 1:
                raise DataError(
                    f"{table.name}: {' and '.join(map(repr, matches))} could each be the {role}. "
                    f"Choose with --column {role}=COLUMN. {listing(table)}"
                )
            if matches:
                return matches[0]
        return None

    def require(self, table: Table, role: str, last_resort: str = "") -> str:
        column = self.find(table, role, last_resort)
        if column is None:
            raise DataError(
                f"{table.name} has no {role} column. Name it with --column {role}=COLUMN. "
                + listing(table)
            )
        return column

    def check_given(self, table: Table) -> None:
        """Every `--column` must name a column of the interactions, or a typo would go unseen."""
        for role, name in self.given.items():
            if not named(table, name):
                raise DataError(
                    f"--column {role}={name}: {table.name} has no such column. {listing(table)}"
                )


def named(table: Table, name: str) -> str | None:
    if name in table.columns:
        return name
    return next((column for column in table.columns if plain(column) == plain(name)), None)


def listing(table: Table) -> str:
    return f"Its columns are: {', '.join(column[:40] for column in table.columns[:100])}."


def distinct_names(header: Sequence[str]) -> list[str]:
    """A usable name for each header cell. A repeat gains a `_`, so that it still ties."""
    names: list[str] = []
    for place, cell in enumerate(header, 1):
        name = cell.strip() or f"column {place}"
        while name in names:
            name += "_"
        names.append(name)
    return names
