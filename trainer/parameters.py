"""Each model's parameters, and the values that tuning may try."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from easerve.errors import SettingsError
from trainer.dataset import Dataset
from trainer.evaluate.metrics import parse
from trainer.recipe import Solving, named_numbers

Parameters: TypeAlias = dict[str, float]
MIN_USERS = 3


@dataclass(frozen=True)
class Ladder:
    values: tuple[float, ...]  # ascending
    start: float  # also the default where there is too little data to tune
    needs: Literal["tags", "order", "timestamps", None] = None
    refits: bool = True  # a change takes a new inverse


_RIDGES = tuple(step * 10.0**power for power in range(7) for step in (1, 2, 5))
_L2 = Ladder(_RIDGES, 100)
_TAG_WEIGHT = Ladder((0, 0.01, 0.03, 0.1, 0.3, 0.6, 1, 2, 4, 8, 16, 32), 1, "tags")

_EXPONENTS = tuple(step / 100 for step in range(-50, 60, 10))

SPACES: dict[str, dict[str, Ladder]] = {
    "popularity": {},
    "item-knn": {"neighbours": Ladder((5, 10, 20, 50, 100, 200, 500), 100)},
    "ease": {"l2": _L2},
    "cease": {"l2": _L2, "tag_weight": _TAG_WEIGHT},
    "add-ease": {
        "blend": Ladder(
            (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1), 0.6, refits=False
        ),
        "l2": _L2,
        "l2_tags": _L2,
    },
    "lrec-sq": {"l2": Ladder(_RIDGES, 500), "tag_weight": _TAG_WEIGHT},
    # Under 100, a history takes hundreds of steps: too slow to solve on request.
    "lrec": {"l2": Ladder(_RIDGES[6:], 500), "tag_weight": _TAG_WEIGHT},
    "auto": {
        # The terms for time start at 0, so that each has to earn its place.
        "trend": Ladder((0, 0.25, 0.5, 0.75, 1, 1.25, 1.5), 0, "timestamps", refits=False),
        "trend_span": Ladder((0.005, 0.01, 0.02, 0.05, 0.1, 0.2), 0.02, "timestamps", refits=False),
        "history_decay": Ladder((0, 0.2, 0.4, 0.7, 1, 1.4, 2), 0, "order", refits=False),
        "sequence": Ladder((0, 0.03, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2), 0, "order", refits=False),
        "novelty": Ladder(_EXPONENTS, 0.1, refits=False),
        "popular_history": Ladder(_EXPONENTS, 0, refits=False),
        "l2": Ladder(_RIDGES, 100),
        "tag_weight": Ladder((0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 1, 2, 4, 10), 0.4, "tags"),
        "user_norm": Ladder((0, 0.25, 0.5, 0.75, 1), 0.5),
        "l2_popular": Ladder((0, 0.3, 1, 2, 4, 8, 16, 32), 2),
        # No data set did better on another value, so these two are not searched.
        "tag_norm": Ladder((), 0.5, "tags"),
        "item_norm": Ladder((), 0.5, "tags"),
    },
}
_COLUMN_WEIGHT = Ladder((0.01, 0.1, 0.3, 1, 3, 10), 1)


def column_parameter(column: str) -> str:
    return f"tags:{column}"


def space_of(kind: str, data: Dataset) -> dict[str, Ladder]:
    """The parameters that mean something for this data."""
    has = {
        None: True,
        "tags": bool(data.tags),
        "order": data.clock is not None,
        "timestamps": data.clock == "timestamp",
    }
    space = {name: ladder for name, ladder in SPACES[kind].items() if has[ladder.needs]}
    if kind == "auto" and len(data.tags) > 1:
        space |= {column_parameter(column.name): _COLUMN_WEIGHT for column in data.tags}
    return space


def given_parameters(kinds: Iterable[str], solving: Solving) -> Parameters:
    """What `--set` fixes, checked before any data is read."""
    parse(solving.tune_for)
    given = named_numbers("--set", solving.set, lowest=-10)
    known = [*dict.fromkeys(name for kind in kinds for name in SPACES[kind]), "min_users"]
    for name, value in given.items():
        if name not in known and not ("novelty" in known and name.startswith(column_parameter(""))):
            raise SettingsError(f"There is no parameter {name!r} here. Use: {', '.join(known)}.")
        if value < 0 and name not in ("novelty", "popular_history"):
            raise SettingsError(f"{name} cannot be negative.")
        if name in ("l2", "l2_tags", "trend_span") and value <= 0:
            raise SettingsError(f"{name} must be above 0.")
        if name == "blend" and value > 1:
            raise SettingsError(f"{name} must be between 0 and 1.")
        if name in ("min_users", "neighbours") and (value < 1 or value % 1):
            raise SettingsError(f"{name} must be a whole number, 1 or more.")
    return given
