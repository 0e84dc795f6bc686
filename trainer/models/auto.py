"""The default model: one regression, and three cheap additions for time.

For users X, tags T, and d_j one plus the number of item j's users:

    P = (Xᵀ W_u X + Tᵀ W_t T + Λ)⁻¹           Λ_j = l2 + l2_popular · (Xᵀ W_u X)_jj
    S_ij = d_i^popular_history · (−P_ij / P_jj + sequence · F_ij) · d_j^−novelty · r_j^trend

W_u falls with a history's length (`user_norm`), and W_t with a tag's size (`tag_norm`) and with the
number of an item's tags (`item_norm`). Both average 1, so that changing them does not shift the
best ridge. F says what follows what, and r is recent over all-time popularity. The pipeline adds
`history_decay`. With every parameter but `l2` at 0, this is EASE.

For `together` the rows of X are orders, and the oldest weighs 2^−fade of the newest.
"""

from functools import partial

import numpy as np
from scipy import sparse

from easerve.arrays import Array
from easerve.scoring.scorer import Scorer
from trainer.dataset.dataset import Dataset
from trainer.models.inputs import Inputs
from trainer.models.parameters import Parameters, column_parameter
from trainer.models.sequence import what_follows
from trainer.solvers.regression import Rows, Solution
from trainer.solvers.weights import added, scaled, sparse_weights


def auto(inputs: Inputs, parameters: Parameters) -> Scorer:
    def value(name: str) -> float:
        return parameters.get(name, 0)  # a term that the data cannot have is left out

    data, items = inputs.data, inputs.items
    user_form = value("user_norm"), value("fade")
    users = inputs.once(("users", *user_form), lambda: _user_rows(inputs, *user_form))
    parts = {users: 1.0}
    if value("tag_weight"):
        columns = [parameters.get(column_parameter(column.name), 1) for column in data.tags]
        tag_form = value("tag_norm"), value("item_norm"), *columns
        tags = inputs.once(("tags", *tag_form), lambda: _tag_rows(inputs, *tag_form))
        parts[tags] = value("tag_weight")

    def solve() -> Solution:
        return inputs.solve(parts, value("l2") + value("l2_popular") * users.matrix.power(2).sum(0))

    solution = inputs.once(problem := (*parts.items(), value("l2"), value("l2_popular")), solve)
    weights = scaled(solution.weights, 1 / solution.diagonal)
    if value("sequence"):
        follows = inputs.once(
            "follows", lambda: what_follows(inputs.likes(), inputs.places, len(items))
        )
        term = scaled(sparse_weights(follows, items, data.item_count), value("sequence"))
        add = partial(added, weights, term, overwrite=not inputs.reuse)
        weights = inputs.once((problem, value("sequence")), add)

    size = 1.0 + data.item_users[items]
    columns_scale = size ** -value("novelty")
    if value("trend"):
        span = value("trend_span")
        columns_scale *= inputs.once(("trend", span), lambda: _trend(data, span))[items] ** value(
            "trend"
        )
    return scaled(weights, columns_scale, rows=size ** value("popular_history"))


def _trend(data: Dataset, half_life: float) -> Array:
    """Recent likes over those that all-time popularity predicts. It is 1 for an item with none."""
    recent = data.recent_likes(half_life, data.votes)
    return (recent + 1) / (data.item_users * recent.sum() / max(1, data.item_users.sum()) + 1)


def _user_rows(inputs: Inputs, user_norm: float, fade: float) -> Rows:
    likes = inputs.likes()
    lengths = likes.lengths
    weights = np.repeat(np.maximum(lengths, 1).astype(np.float32) ** -user_norm, lengths)
    if fade:
        weights *= np.exp2(-fade * inputs.data.ages(likes.times))
    return inputs.user_rows(likes, weights / weights.mean() if len(weights) else 1)


def _tag_rows(inputs: Inputs, tag_norm: float, item_norm: float, *columns: float) -> Rows:
    matrices = []
    for column, weight in zip(inputs.data.tags, columns, strict=True):
        matrix = column.matrix
        sizes = np.diff(matrix.indptr)
        counts = np.bincount(matrix.indices)[matrix.indices]
        weights = np.repeat(sizes, sizes) ** -float(tag_norm) * counts ** -float(item_norm)
        values = np.sqrt(weight * weights / weights.mean())
        matrices.append(sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape))
    return inputs.tag_rows(matrices)
