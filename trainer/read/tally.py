"""What became of every row of a source."""

from dataclasses import dataclass, field

from easerve.compiled import Array
from easerve.errors import DataError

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
    read: int = 0
    kept: int = 0
    skipped: dict[str, Reason] = field(default_factory=dict)

    def skip(self, why: str, lines: Array, unreadable: bool = False) -> None:
        if len(lines):
            reason = self.skipped.setdefault(why, Reason(unreadable=unreadable))
            reason.rows += len(lines)
            reason.lines = sorted([*reason.lines, *lines[:3].tolist()])[:3]

    def check(self) -> None:
        """Stop on a source that is mostly not what it should be."""
        unreadable = sum(reason.rows for reason in self.skipped.values() if reason.unreadable)
        if unreadable > max(UNREADABLE_ALLOWED, UNREADABLE_SHARE * self.read):
            raise DataError(f"Too many rows are unreadable. Fix them and try again.\n{self}")
        if not self.kept:
            raise DataError(f"There is no row to use.\n{self}")

    def __str__(self) -> str:
        lines = [f"{self.source}: {self.read:,} rows read, {self.kept:,} kept"]
        for why, reason in self.skipped.items():
            examples = ", ".join(map(str, reason.lines)) + (", ..." if reason.rows > 3 else "")
            lines.append(f"  {reason.rows:,} {why} (line {examples})")
        return "\n".join(lines)
