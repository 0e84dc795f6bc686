"""The papers' models, as settings of one regression. For users X, tags T and row weights W:

    P = (Xᵀ W_u X + Tᵀ W_t T + l2·I)⁻¹        S_ij = −P_ij · s_j, with a zero diagonal

EASE (Steck 2019), CEASE and ADD-EASE (Jeunen, Van Balen and Goethals 2020) have s_j = 1 / P_jj.
LRec with squared loss (Sedhain et al. 2016) has s_j = l2, and an intercept.
"""

import numpy as np
from scipy import sparse

from easerve.model.dense import Dense
from easerve.model.logistic import Logistic
from easerve.model.scorers import Scorer
from trainer.models.ingredients import Ingredients
from trainer.parameters import Parameters
from trainer.solvers.gram import arrays_of
from trainer.solvers.neighbours import nearest
from trainer.solvers.regression import Rows, Weights, stacked
from trainer.solvers.weights import add_outer_product, added, scaled, sparse_weights


def popularity(stock: Ingredients, parameters: Parameters) -> Scorer:
    """No weights at all, so the ranker falls back on popularity."""
    nothing = sparse.csr_array((0, 0), dtype=np.float32)
    return sparse_weights(nothing, np.empty(0, np.int32), stock.data.item_count)


def item_knn(stock: Ingredients, parameters: Parameters) -> Scorer:
    rows = _users(stock).matrix
    cosines = nearest(rows, rows.tocsc(), 0, int(parameters["neighbours"]), len(stock.items))
    return sparse_weights(cosines, stock.items, stock.data.item_count)


def ease(stock: Ingredients, parameters: Parameters) -> Scorer:
    return _zero_diagonal(stock, {_users(stock): 1}, parameters["l2"])


def cease(stock: Ingredients, parameters: Parameters) -> Scorer:
    return _zero_diagonal(stock, _users_and_tags(stock, parameters), parameters["l2"])


def add_ease(stock: Ingredients, parameters: Parameters) -> Scorer:
    users = _zero_diagonal(stock, {_users(stock): 1}, parameters["l2"])
    tags = _zero_diagonal(stock, {_tags(stock): 1}, parameters["l2_tags"])
    blend = parameters["blend"]
    return added(scaled(users, blend), scaled(tags, 1 - blend), overwrite=not stock.reuse)


def lrec_squared(stock: Ingredients, parameters: Parameters) -> Scorer:
    l2 = parameters["l2"]
    solution = stock.solve(_users_and_tags(stock, parameters), l2)
    if isinstance(solution.weights, Dense):
        # An intercept turns P into P − vvᵀ/(1ᵀv), for v = P·1. A sparse S goes without.
        v = solution.diagonal - solution.weights.matrix.sum(1, dtype=np.float64)
        total = v.sum() + (stock.data.item_count - len(v)) / l2
        add_outer_product(solution.weights, (v / np.sqrt(total)).astype(np.float32))
    return scaled(solution.weights, l2)


def lrec(stock: Ingredients, parameters: Parameters) -> Scorer:
    parts = _users_and_tags(stock, parameters)
    settings = np.array([parameters["l2"], next(iter(parts)).matrix.shape[0]], float)
    return Logistic(*arrays_of(stacked(parts)), stock.items, stock.places, settings)


def _zero_diagonal(stock: Ingredients, parts: dict[Rows, float], l2: float) -> Weights:
    solution = stock.once((*parts.items(), l2), lambda: stock.solve(parts, l2))
    return scaled(solution.weights, 1 / solution.diagonal)


def _users_and_tags(stock: Ingredients, parameters: Parameters) -> dict[Rows, float]:
    weight = parameters.get("tag_weight")
    return {_users(stock): 1.0} | ({_tags(stock): weight} if weight else {})


def _users(stock: Ingredients) -> Rows:
    return stock.once("users", lambda: stock.user_rows(stock.likes()))


def _tags(stock: Ingredients) -> Rows:
    return stock.once("tags", lambda: stock.tag_rows([column.matrix for column in stock.data.tags]))
