"""The models, as settings of one regression (Steck 2019; Jeunen, Van Balen and Goethals 2020).

For users X, tags T and row weights W:

    P = (Xᵀ W_u X + Tᵀ W_t T + l2·I)⁻¹        S_ij = −P_ij / P_jj, with a zero diagonal
"""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from easerve.compiled import Array
from easerve.errors import DataError, SettingsError
from easerve.model.scorers import Dense
from trainer.dataset import Dataset
from trainer.solvers.regression import Regression, Solver
from trainer.solvers.weights import added, scaled

Parameters = Mapping[str, float]
DEFAULTS: dict[str, Parameters] = {
    "ease": {"l2": 100, "min_users": 3},
    "cease": {"l2": 100, "tag_weight": 1, "min_users": 3},
    "add-ease": {"l2": 100, "l2_tags": 100, "blend": 0.7, "min_users": 3},
}


def check_parameters(kind: str, given: Parameters) -> None:
    known = DEFAULTS["cease" if kind == "auto" else kind]
    for name, value in given.items():
        if name not in known:
            raise SettingsError(f"{kind} has no parameter {name!r}. It has: {', '.join(known)}.")
        if name.startswith("l2") and value <= 0:
            raise SettingsError(f"{name} must be above 0.")
        if name == "blend" and value > 1:
            raise SettingsError("blend must be between 0 and 1.")
        if name == "min_users" and (value < 1 or value % 1):
            raise SettingsError("min_users must be a whole number, 1 or more.")


def fit(kind: str, data: Dataset, parameters: Parameters, solve: Solver) -> Dense:
    if kind != "ease" and not data.tags:
        raise DataError(
            f"{kind} needs tags. Add --items with a column of categories or text, "
            "or use --model ease."
        )
    users = user_rows(data, int(parameters["min_users"]))
    tags = tag_rows(data, parameters.get("tag_weight", 0 if kind == "ease" else 1))
    items = np.union1d(_used(users), _used(tags)).astype(np.int32)
    items = items[np.argsort(-data.item_users[items], kind="stable")]
    if not len(items):
        raise DataError(
            f"No item has {parameters['min_users']:g} users, so there is nothing to learn. "
            "Add data, or --set min_users=1 if anyone may see what a single user bought."
        )

    def ease(rows: sparse.csr_array, l2: float) -> Dense:
        rows = rows[np.diff(rows.indptr) > 0][:, items]
        rows.sort_indices()
        solution = solve(Regression(rows, np.full(len(items), l2), items, data.item_count))
        return scaled(solution.weights, 1 / solution.diagonal)

    if kind == "add-ease":
        blend = parameters["blend"]
        return added(
            scaled(ease(users, parameters["l2"]), blend),
            scaled(ease(tags, parameters["l2_tags"]), 1 - blend),
        )
    return ease(sparse.vstack([users, tags], "csr"), parameters["l2"])


def user_rows(data: Dataset, min_users: int) -> sparse.csr_array:
    """√W_u·X. An item with fewer than `min_users` users is left out, to hide what they bought."""
    histories = data.histories
    histories = histories.where((data.item_users >= min_users)[histories.items])
    values = histories.weights * np.repeat(np.sqrt(data.user_weights), histories.lengths)
    rows = sparse.csr_array(
        (values, histories.items.copy(), histories.offsets.astype(np.int32)),
        shape=(len(histories), data.item_count),
    )
    rows.eliminate_zeros()
    return rows


def tag_rows(data: Dataset, weight: float) -> sparse.csr_array:
    """√W_t·T."""
    parts = [column.matrix * np.float32(np.sqrt(weight * column.weight)) for column in data.tags]
    nothing = sparse.csr_array((0, data.item_count), dtype=np.float32)
    return sparse.vstack(parts, "csr") if parts and weight else nothing


def _used(rows: sparse.csr_array) -> Array:
    used = np.zeros(rows.shape[1], bool)
    used[rows.indices] = True
    return np.flatnonzero(used)
