"""One description for each kind of model. Nothing else in the trainer knows a kind by its name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from easerve.arrays import Array
from easerve.errors import DataError, SettingsError
from easerve.recommend.intents import Intent
from easerve.scoring.scorer import Scorer
from trainer.dataset.dataset import Dataset
from trainer.models import papers
from trainer.models.auto import auto
from trainer.models.inputs import Inputs
from trainer.models.parameters import ParameterGrid, Parameters, column_parameter

_RIDGES = tuple(step * 10.0**power for power in range(7) for step in (1, 2, 5))
_EXPONENTS = tuple(step / 100 for step in range(-50, 60, 10))
_L2 = ParameterGrid(_RIDGES, 100, domain="positive")
_TAG_WEIGHT = ParameterGrid((0, 0.01, 0.03, 0.1, 0.3, 0.6, 1, 2, 4, 8, 16, 32), 1, "tags")
_COLUMN_WEIGHT = ParameterGrid((0.01, 0.1, 0.3, 1, 3, 10), 1)
_MIN_USERS = ParameterGrid((), 3, domain="count")


@dataclass(frozen=True)
class ModelKind:
    name: str
    fit: Callable[[Inputs, Parameters], Scorer]
    parameters: dict[str, ParameterGrid]
    tags: Literal["unused", "optional", "required"] = "unused"
    weighs_columns: bool = False  # each column of tags has a parameter of its own
    inverses: int = 1  # that one fit computes
    solves: bool = False  # each history on request, so that few users can be judged
    refined: bool = False  # worth a longer fit, and some last trials with the final solver
    second_stage: bool = False  # trees may order its candidates
    intents: tuple[Intent, ...] = ("discover", "next", "again", "popular")  # that it answers
    plain: "ModelKind | None" = None  # what it becomes with its other parameters at 0

    def grids_for(self, data: Dataset) -> dict[str, ParameterGrid]:
        """The parameters that mean something for this data."""
        has = {
            None: True,
            "tags": bool(data.tags),
            "order": data.clock is not None,
            "timestamps": data.clock == "timestamp",
        }
        grids = {name: grid for name, grid in self.parameters.items() if has[grid.needs]}
        if self.weighs_columns and len(data.tags) > 1:
            grids |= {column_parameter(column.name): _COLUMN_WEIGHT for column in data.tags}
        return grids

    def adds_matrices(self, data: Dataset) -> bool:
        """Whether S is a sum of two, which takes more memory."""
        return self.inverses > 1 or "sequence" in self.grids_for(data)

    def items_in(self, data: Dataset, min_users: int) -> Array:
        """Those that have anything to learn from, the most popular first."""
        used = data.item_users >= min_users
        for column in () if self.tags == "unused" else data.tags:
            used[column.matrix.indices] = True
        order = np.argsort(-data.item_users, kind="stable").astype(np.int32)
        return order[used[order]]

    def nothing_to_learn(self, data: Dataset, min_users: int) -> DataError | None:
        if self.tags == "required" and not data.tags:
            return DataError(
                f"{self.name} needs tags. Add --items with a column of categories or text, "
                "or use --model ease."
            )
        if data.item_users.max(initial=0) < min_users and (self.tags == "unused" or not data.tags):
            return DataError(
                f"No item has {min_users} users, so there is nothing to learn. "
                "Add data, or --set min_users=1 if anyone may see what a single user bought."
            )
        return None

    def is_plain(self, parameters: Parameters) -> bool:
        own = {*self.plain.parameters, "min_users"} if self.plain else None
        return own is not None and not any(v for name, v in parameters.items() if name not in own)


POPULARITY = ModelKind("popularity", papers.popularity, {}, inverses=0)
ITEM_KNN = ModelKind(
    "item-knn",
    papers.item_knn,
    {"neighbours": ParameterGrid((5, 10, 20, 50, 100, 200, 500), 100, domain="count")},
    inverses=0,
)
EASE = ModelKind("ease", papers.ease, {"l2": _L2})
CEASE = ModelKind("cease", papers.cease, {"l2": _L2, "tag_weight": _TAG_WEIGHT}, "required")
ADD_EASE = ModelKind(
    "add-ease",
    papers.add_ease,
    {
        "blend": ParameterGrid(
            (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1),
            0.6,
            refits=False,
            domain="share",
        ),
        "l2": _L2,
        "l2_tags": _L2,
    },
    "required",
    inverses=2,
)
LREC_SQUARED = ModelKind(
    "lrec-sq",
    papers.lrec_squared,
    {"l2": ParameterGrid(_RIDGES, 500, domain="positive"), "tag_weight": _TAG_WEIGHT},
    "optional",
)
LREC = ModelKind(
    "lrec",
    papers.lrec,
    # With l2 under 100, a history takes hundreds of steps: too slow to solve on request.
    {"l2": ParameterGrid(_RIDGES[6:], 500, domain="positive"), "tag_weight": _TAG_WEIGHT},
    "optional",
    inverses=0,
    solves=True,
)
AUTO = ModelKind(
    "auto",
    auto,
    {
        # The terms for time start at 0, so that each has to earn its place.
        "trend": ParameterGrid((0, 0.25, 0.5, 0.75, 1, 1.25, 1.5), 0, "timestamps", refits=False),
        "trend_span": ParameterGrid(
            (0.005, 0.01, 0.02, 0.05, 0.1, 0.2), 0.02, "timestamps", refits=False, domain="positive"
        ),
        "history_decay": ParameterGrid((0, 0.2, 0.4, 0.7, 1, 1.4, 2), 0, "order", refits=False),
        "sequence": ParameterGrid(
            (0, 0.03, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2), 0, "order", refits=False
        ),
        "novelty": ParameterGrid(_EXPONENTS, 0.1, refits=False, domain="any"),
        "popular_history": ParameterGrid(_EXPONENTS, 0, refits=False, domain="any"),
        "l2": _L2,
        "tag_weight": ParameterGrid((0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 1, 2, 4, 10), 0.4, "tags"),
        "user_norm": ParameterGrid((0, 0.25, 0.5, 0.75, 1), 0.5),
        "l2_popular": ParameterGrid((0, 0.3, 1, 2, 4, 8, 16, 32), 2),
        # No data set did better on another value, so these two are not searched.
        "tag_norm": ParameterGrid((), 0.5, "tags"),
        "item_norm": ParameterGrid((), 0.5, "tags"),
    },
    "optional",
    weighs_columns=True,
    refined=True,
    second_stage=True,
    plain=EASE,
)
TOGETHER = replace(
    AUTO,
    name="together",
    # With `trend`, this month's bestsellers would go with everything.
    parameters={n: grid for n, grid in AUTO.parameters.items() if grid.needs in (None, "tags")}
    | {
        "fade": ParameterGrid((0, 1, 2, 4, 8), 0, "timestamps"),
        # Tags make an item's rivals its neighbours, so they have to earn their weight.
        "tag_weight": ParameterGrid((0, 0.1, 0.4, 1, 2, 4), 0, "tags"),
        "novelty": ParameterGrid(_EXPONENTS, 0, refits=False, domain="any"),
    },
    weighs_columns=False,
    refined=False,
    intents=("together",),
)
KINDS = {k.name: k for k in (POPULARITY, ITEM_KNN, AUTO, EASE, CEASE, ADD_EASE, LREC, LREC_SQUARED)}


def check_parameters(kinds: Iterable[ModelKind], given: Parameters) -> None:
    """What `--set` fixes, checked before any data is read."""
    known, weighs_columns = dict[str, ParameterGrid](), False
    for kind in kinds:
        known |= kind.parameters
        weighs_columns |= kind.weighs_columns
    known["min_users"] = _MIN_USERS
    for name, value in given.items():
        is_column = weighs_columns and name.startswith(column_parameter(""))
        if name not in known and not is_column:
            raise SettingsError(f"There is no parameter {name!r} here. Use: {', '.join(known)}.")
        known.get(name, _COLUMN_WEIGHT).check(name, value)
