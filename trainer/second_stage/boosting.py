"""Fit boosted trees with scikit-learn, and turn them into plain arrays.

The loss is a softmax over each list's candidates. With a logistic one, the trees spend many of
their tests on how often each kind of user buys at all, which orders nothing.
"""

from typing import Any

import numpy as np
from sklearn._loss.loss import HalfSquaredError
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from easerve.arrays import Array, offsets_of
from easerve.recommend.second_stage.trees import Trees
from trainer.second_stage.examples import Examples

TREES, LEAVES, LEARNING_RATE, SMALLEST_LEAF = 80, 16, 0.15, 50
RIDGES = 20, 100  # with few hits, the largest would keep the trees from learning anything


class _Softmax(HalfSquaredError):  # type: ignore[misc]
    """−Σ gain_i · log p_i, where p_i ∝ prior_i · exp(score_i) within a list."""

    def __init__(self, examples: Examples) -> None:
        super().__init__()
        self.constant_hessian = False
        self._starts = np.flatnonzero(examples.is_first)
        self._sizes = np.diff(self._starts, append=len(examples.gains))
        self._examples, self._totals = examples, np.add.reduceat(examples.gains, self._starts)

    def gradient_hessian(
        self, raw_prediction: Array, gradient_out: Array, hessian_out: Array, **_: Any
    ) -> None:
        shares = self._examples.priors * np.exp(raw_prediction.ravel().astype(np.float32))
        shares /= np.repeat(np.add.reduceat(shares, self._starts), self._sizes)
        expected = shares * np.repeat(self._totals, self._sizes)
        gradient_out[:] = expected - self._examples.gains
        hessian_out[:] = expected * (1 - shares)


def boosted(examples: Examples) -> Trees:
    features = examples.features
    used = np.flatnonzero(features.min(1) < features.max(1))
    model = HistGradientBoostingRegressor(
        _Softmax(examples),
        max_iter=TREES,
        max_leaf_nodes=LEAVES,
        learning_rate=LEARNING_RATE,
        l2_regularization=float(np.clip(examples.gains.sum() / 30, *RIDGES)),
        min_samples_leaf=SMALLEST_LEAF,
        max_bins=63,
        max_features=0.5,
        early_stopping=False,
        random_state=0,
    )
    # OpenMP's threads spin while they wait, and take many times as long beside a busy service.
    with threadpool_limits(1, "openmp"):
        return as_arrays(model.fit(features[used].T, examples.gains), used)


def as_arrays(model: Any, used: Array) -> Trees:
    """scikit-learn has no public form of these trees. A test holds this one to its predictions."""
    trees = [tree.nodes for (tree,) in model._predictors]
    leaves = np.zeros((len(trees), model.max_leaf_nodes), np.float32)
    tests: list[tuple[int, float, int]] = []

    def visit(nodes: Array, node: int, values: Array, first: int) -> int:
        """Numbers the leaves under a node from `first`, and returns the next number."""
        if nodes[node]["is_leaf"]:
            values[first] = nodes[node]["value"]
            return first + 1
        middle = visit(nodes, nodes[node]["left"], values, first)
        remaining = 2**32 - 1 - (2**middle - 2**first)
        tests.append((used[nodes[node]["feature_idx"]], nodes[node]["num_threshold"], remaining))
        return visit(nodes, nodes[node]["right"], values, middle)

    counts = [visit(nodes, 0, values, 0) - 1 for nodes, values in zip(trees, leaves, strict=True)]
    leaves[0] += model._baseline_prediction.item()
    features, exact, remaining = np.array(tests).reshape(-1, 3).T
    thresholds = exact.astype(np.float32)  # rounded down, so that each float32 keeps its side
    thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
    offsets = offsets_of(np.array(counts))
    return Trees(
        offsets, features.astype(np.int32), thresholds, remaining.astype(np.uint32), leaves
    )
