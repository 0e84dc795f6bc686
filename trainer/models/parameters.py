"""A model's parameters, and the values that tuning may try."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from easerve.errors import SettingsError

Parameters: TypeAlias = dict[str, float]


@dataclass(frozen=True)
class ParameterGrid:
    values: tuple[float, ...]  # ascending; none if it is not searched
    start: float  # also the default where there is too little data to tune
    needs: Literal["tags", "order", "timestamps", None] = None
    refits: bool = True  # a change takes a new inverse
    domain: Literal["any", "not negative", "positive", "share", "count"] = "not negative"

    def check(self, name: str, value: float) -> None:
        is_valid, rule = {
            "any": (True, ""),
            "not negative": (value >= 0, "cannot be negative"),
            "positive": (value > 0, "must be above 0"),
            "share": (0 <= value <= 1, "must be between 0 and 1"),
            "count": (value >= 1 and not value % 1, "must be a whole number, 1 or more"),
        }[self.domain]
        if not is_valid:
            raise SettingsError(f"{name} {rule}.")


def column_parameter(column: str) -> str:
    """The name of the weight of one column's tags."""
    return f"tags:{column}"
