"""Which column plays which role."""

import re
from collections.abc import Sequence

from easerve.errors import DataError, SettingsError
from easerve.names import name_key
from trainer.read.formats.table import Table
from trainer.read.shops.vocabulary import Names
from trainer.recipe import named_values

# A name that merely ends in a role's, such as `SEO Title` or `Average rating`.
_ABOUT_SOMETHING_ELSE = (
    r"seo|meta|sub|page|job|variant|option|categ|av(g|erage)|mean|content|age|mpaa|num"
)


class ColumnFinder:
    """Finds columns by the user's options first, then by their usual names."""

    def __init__(self, names: Names, option: str = "", assignments: Sequence[str] = ()) -> None:
        self._names, self.option = names, option
        self.given = named_values(option, list(assignments))
        usual = {
            name for ranks in names.values() for rank in ranks.values() for name in rank.split()
        }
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
        ranks = (rank.split() for rank in self._names.get(role, {}).values())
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
        names = " ".join(self._names.get(role, {}).values()).split()
        endings = tuple(name[1:] for name in names if name.startswith("*"))
        for column in table.columns:
            key = name_key(column)
            if (
                column not in taken
                and key.endswith(endings)
                and not re.match(_ABOUT_SOMETHING_ELSE, key)
            ):
                return column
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
