"""The papers' models, as settings of one regression. For users X, tags T and row weights W:

    P = (Xᵀ W_u X + Tᵀ W_t T + l2·I)⁻¹        S_ij = −P_ij · s_j, with a zero diagonal

EASE (Steck 2019), CEASE and ADD-EASE (Jeunen, Van Balen and Goethals 2020) have s_j = 1 / P_jj.
LRec with squared loss (Sedhain et al. 2016) has s_j = l2, and an intercept.
"""

import numpy as np
from scipy import sparse

from easerve.scoring.dense import Dense
from easerve.scoring.logistic import Logistic
from easerve.scoring.scorer import Scorer
from trainer.models.inputs import Inputs
from trainer.models.parameters import Parameters
from trainer.solvers.gram import arrays_of
from trainer.solvers.neighbours import nearest
from trainer.solvers.regression import Rows, Weights, stacked
from trainer.solvers.weights import add_outer_product, added, scaled, sparse_weights


def popularity(inputs: Inputs, parameters: Parameters) -> Scorer:
    """No weights at all, so the pipeline falls back on popularity."""
    nothing = sparse.csr_array((0, 0), dtype=np.float32)
    return sparse_weights(nothing, np.empty(0, np.int32), inputs.data.item_count)


def item_knn(inputs: Inputs, parameters: Parameters) -> Scorer:
    rows = _users(inputs).matrix
    cosines = nearest(rows, rows.tocsc(), 0, int(parameters["neighbours"]), len(inputs.items))
    return sparse_weights(cosines, inputs.items, inputs.data.item_count)


def ease(inputs: Inputs, parameters: Parameters) -> Scorer:
    return _zero_diagonal(inputs, {_users(inputs): 1}, parameters["l2"])


def cease(inputs: Inputs, parameters: Parameters) -> Scorer:
    return _zero_diagonal(inputs, _users_and_tags(inputs, parameters), parameters["l2"])


def add_ease(inputs: Inputs, parameters: Parameters) -> Scorer:
    users = _zero_diagonal(inputs, {_users(inputs): 1}, parameters["l2"])
    tags = _zero_diagonal(inputs, {_tags(inputs): 1}, parameters["l2_tags"])
    blend = parameters["blend"]
    return added(scaled(users, blend), scaled(tags, 1 - blend), overwrite=not inputs.reuse)


def lrec_squared(inputs: Inputs, parameters: Parameters) -> Scorer:
    l2 = parameters["l2"]
    solution = inputs.solve(_users_and_tags(inputs, parameters), l2)
    if isinstance(solution.weights, Dense):
        # An intercept turns P into P − vvᵀ/(1ᵀv), for v = P·1. A sparse S goes without.
        v = solution.diagonal - solution.weights.matrix.sum(1, dtype=np.float64)
        total = v.sum() + (inputs.data.item_count - len(v)) / l2
        add_outer_product(solution.weights, (v / np.sqrt(total)).astype(np.float32))
    return scaled(solution.weights, l2)


def lrec(inputs: Inputs, parameters: Parameters) -> Scorer:
    parts = _users_and_tags(inputs, parameters)
    settings = np.array([parameters["l2"], next(iter(parts)).matrix.shape[0]], float)
    return Logistic(*arrays_of(stacked(parts)), inputs.items, inputs.places, settings)


def _zero_diagonal(inputs: Inputs, parts: dict[Rows, float], l2: float) -> Weights:
    solution = inputs.once((*parts.items(), l2), lambda: inputs.solve(parts, l2))
    return scaled(solution.weights, 1 / solution.diagonal)


def _users_and_tags(inputs: Inputs, parameters: Parameters) -> dict[Rows, float]:
    weight = parameters.get("tag_weight")
    return {_users(inputs): 1.0} | ({_tags(inputs): weight} if weight else {})


def _users(inputs: Inputs) -> Rows:
    return inputs.once("users", lambda: inputs.user_rows(inputs.likes()))


def _tags(inputs: Inputs) -> Rows:
    return inputs.once(
        "tags", lambda: inputs.tag_rows([column.matrix for column in inputs.data.tags])
    )
