"""What became of every row and column of a source."""

from dataclasses import dataclass, field

import numpy as np

from easerve.arrays import Array
from easerve.errors import DataError
from trainer.read.formats.table import Batch, Table
from trainer.read.problems import Problems

UNREADABLE_SHARE = 0.05
UNREADABLE_ALLOWED = 2  # whatever the share: a totals footer must not stop a short file


@dataclass
class Reason:
    rows: int = 0
    lines: list[int] = field(default_factory=list)  # the first few
    unreadable: bool = False


@dataclass
class Tally:
    source: str
    columns: dict[str, str]  # by role
    read: int = 0
    kept: int = 0
    skipped: dict[str, Reason] = field(default_factory=dict)
    events: dict[str, tuple[int, str]] = field(default_factory=dict)  # by name: count and meaning
    unused: list[str] = field(default_factory=list)  # columns
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, roles: dict[str, str]) -> "Tally":
        return cls(table.name, roles, notes=list(table.notes))

    def count(self, batch: Batch) -> None:
        self.read += len(batch.lines) + len(batch.broken)
        self.skip("that do not fit the columns", np.array(batch.broken), unreadable=True)

    def skip(self, why: str, lines: Array, unreadable: bool = False) -> None:
        if len(lines):
            reason = self.skipped.setdefault(why, Reason(unreadable=unreadable))
            reason.rows += len(lines)
            reason.lines = sorted([*reason.lines, *lines[:3].tolist()])[:3]

    def __str__(self) -> str:
        lines = [f"{self.source}: {self.read:,} rows read, {self.kept:,} kept"]
        if self.columns:
            lines.append("  " + ", ".join(f"{role}: {name}" for role, name in self.columns.items()))
        if self.unused:
            lines.append(f"  not used: {', '.join(self.unused)}")
        lines += [f"  {count:,} of event {n}: {what}" for n, (count, what) in self.events.items()]
        for why, reason in self.skipped.items():
            examples = ", ".join(map(str, reason.lines)) + (", ..." if reason.rows > 3 else "")
            lines.append(f"  {reason.rows:,} {why} (line {examples})")
        return "\n".join([*lines, *(f"  {note}" for note in self.notes)])


def check_together(tallies: list[Tally], skip_bad_rows: bool) -> None:
    """Stop on a source that is not what it should be."""
    problems = Problems()
    for tally in () if skip_bad_rows else tallies:
        unreadable = sum(reason.rows for reason in tally.skipped.values() if reason.unreadable)
        with problems.noted():
            if unreadable > max(UNREADABLE_ALLOWED, UNREADABLE_SHARE * tally.read):
                raise DataError(
                    f"Too many rows are unreadable ({unreadable / tally.read:.1%}). Fix them, or "
                    f"add --skip-bad-rows to go on without them.\n{tally}"
                )
    problems.stop()
    if not any(tally.kept for tally in tallies):
        raise DataError("\n".join(["There is no row to use.", *map(str, tallies)]))
