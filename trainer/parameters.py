"""Each model's parameters, and the values that tuning may try."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from easerve.errors import SettingsError
from trainer.evaluate.metrics import parse
from trainer.recipe import Solving, named_numbers

Parameters: TypeAlias = dict[str, float]
MIN_USERS = 3


@dataclass(frozen=True)
class Ladder:
    values: tuple[float, ...]  # ascending
    start: float  # also the default where there is too little data to tune


_RIDGES = tuple(step * 10.0**power for power in range(7) for step in (1, 2, 5))
_L2, _LREC_L2 = Ladder(_RIDGES, 100), Ladder(_RIDGES, 500)
_TAG_WEIGHT = Ladder((0, 0.01, 0.03, 0.1, 0.3, 0.6, 1, 2, 4, 8, 16, 32), 1)

SPACES: dict[str, dict[str, Ladder]] = {
    "popularity": {},
    "item-knn": {"neighbours": Ladder((5, 10, 20, 50, 100, 200, 500), 100)},
    "ease": {"l2": _L2},
    "cease": {"l2": _L2, "tag_weight": _TAG_WEIGHT},
    "add-ease": {
        "blend": Ladder((0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1), 0.6),
        "l2": _L2,
        "l2_tags": _L2,
    },
    "lrec-sq": {"l2": _LREC_L2, "tag_weight": _TAG_WEIGHT},
    "lrec": {"l2": _LREC_L2, "tag_weight": _TAG_WEIGHT},
}
SPACES["auto"] = SPACES["cease"]


def given_parameters(kinds: Iterable[str], solving: Solving) -> Parameters:
    """What `--set` fixes, checked before any data is read."""
    parse(solving.tune_for)
    given = named_numbers("--set", solving.set)
    known = [*dict.fromkeys(name for kind in kinds for name in SPACES[kind]), "min_users"]
    for name, value in given.items():
        if name not in known:
            raise SettingsError(f"There is no parameter {name!r} here. Use: {', '.join(known)}.")
        if name.startswith("l2") and value <= 0:
            raise SettingsError(f"{name} must be above 0.")
        if name == "blend" and value > 1:
            raise SettingsError("blend must be between 0 and 1.")
        if name in ("min_users", "neighbours") and (value < 1 or value % 1):
            raise SettingsError(f"{name} must be a whole number, 1 or more.")
    return given
