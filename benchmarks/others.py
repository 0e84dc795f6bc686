"""The papers' other methods, from libraries. Each gives a function from user rows to scores."""

from collections.abc import Callable

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.bpr import BayesianPersonalizedRanking
from implicit.lmf import LogisticMatrixFactorization
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import enet_path
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from easerve.threads import in_threads
from trainer.dataset.dataset import Dataset

Scoring = Callable[[np.ndarray], np.ndarray]
CANDIDATES = 300


def likes(data: Dataset) -> sparse.csr_matrix:
    histories = data.histories
    parts = histories.weights, histories.items, histories.offsets
    return sparse.csr_matrix(parts, shape=(len(histories), data.item_count), copy=True)


def user_knn(data: Dataset, neighbours: int) -> Scoring:
    x = likes(data)
    graph = NearestNeighbors(n_neighbors=neighbours, metric="cosine").fit(x)
    weights = graph.kneighbors_graph(mode="distance")
    weights.data = 1 - weights.data
    return lambda users: (weights[users] @ x).toarray()


def pure_svd(data: Dataset, factors: int) -> Scoring:
    x = likes(data)
    items = TruncatedSVD(factors, random_state=0).fit(x).components_
    return lambda users: x[users] @ items.T @ items


def factorisation(kind: Callable[..., object]) -> Callable[..., Scoring]:
    def fit(data: Dataset, **parameters: float) -> Scoring:
        with threadpool_limits(1, "blas"):
            model = kind(random_state=0, **parameters)
            model.fit(likes(data), show_progress=False)
        return lambda users: model.user_factors[users] @ model.item_factors.T

    return fit


wrmf = factorisation(AlternatingLeastSquares)
bpr = factorisation(BayesianPersonalizedRanking)
logistic_mf = factorisation(LogisticMatrixFactorization)


def slim(data: Dataset, l2: float, tag_weight: float = 0) -> Scoring:
    """CSLIM when `tag_weight` is above 0."""
    x = likes(data)
    tags = [column.matrix * tag_weight**0.5 for column in data.tags if tag_weight]
    weights = _non_negative(sparse.vstack([x, *tags]).tocsc(), l2, with_self=False)
    return lambda users: (x[users] @ weights.T).toarray()


def lrec_non_negative(data: Dataset, l2: float) -> Scoring:
    x = likes(data)
    weights = _non_negative(x.T.tocsc(), l2, with_self=True)
    return lambda users: (weights[users] @ x).toarray()


def _non_negative(z: sparse.csc_matrix, l2: float, with_self: bool) -> sparse.csr_matrix:
    """Row j: the elastic net of column j on the columns nearest to it by cosine."""
    gram = (z.T @ z).astype(np.float32).toarray()
    norms, l1 = np.sqrt(np.maximum(gram.diagonal(), 1)), 0.1

    def solve(target: int) -> tuple[np.ndarray, np.ndarray]:
        cosines = gram[target] / norms
        cosines[target] *= with_self
        near = np.argpartition(-cosines, CANDIDATES)[:CANDIDATES]
        near = near[cosines[near] > 0]
        if not len(near):
            return near, np.empty(0)
        # Given the Gram matrix, the solver takes only a shape from X and a norm from y.
        _, weights, _ = enet_path(
            np.zeros((1, len(near)), order="F"),
            np.array([norms[target]], float),
            l1_ratio=l1 / (l1 + l2),
            alphas=[l1 + l2],
            precompute=gram[np.ix_(near, near)].astype(float),
            Xy=gram[target, near].astype(float),
            positive=True,
            check_input=False,
        )
        return near, weights[:, 0]

    with threadpool_limits(1, "blas"):
        columns, values = zip(*in_threads(solve, range(len(gram))), strict=True)
    offsets = np.cumsum([0, *map(len, columns)])
    return sparse.csr_matrix((np.concatenate(values), np.concatenate(columns), offsets), gram.shape)
