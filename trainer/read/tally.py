"""What became of every row of a source."""

from dataclasses import dataclass, field

import numpy as np

from easerve.arrays import Array
from easerve.errors import DataError
from trainer.read.table import Batch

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
        lines += [f"  {count:,} of event {n}: {what}" for n, (count, what) in self.events.items()]
        for why, reason in self.skipped.items():
            examples = ", ".join(map(str, reason.lines)) + (", ..." if reason.rows > 3 else "")
            lines.append(f"  {reason.rows:,} {why} (line {examples})")
        return "\n".join(lines)


def check_together(tallies: list[Tally]) -> None:
    """Stop on a source that is mostly not what it should be."""
    for tally in tallies:
        unreadable = sum(reason.rows for reason in tally.skipped.values() if reason.unreadable)
        if unreadable > max(UNREADABLE_ALLOWED, UNREADABLE_SHARE * tally.read):
            raise DataError(f"Too many rows are unreadable. Fix them and try again.\n{tally}")
    if not any(tally.kept for tally in tallies):
        raise DataError("\n".join(["There is no row to use.", *map(str, tallies)]))
