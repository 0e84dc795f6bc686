"""TIFU-KNN (Hu, He, Gao and Zhang, SIGIR 2020), from the paper's formulas.

A user's baskets are split into m groups. Within a group, each older basket counts r_b of the next,
and each older group r_g of the next. With u that user's vector, and n the mean of the k nearest by
Euclidean distance, the scores are α·u + (1 − α)·n. α and k are chosen on each user's last basket.
"""

from itertools import product

import numpy as np
from scipy import sparse

from easerve.activity.histories import Histories
from easerve.arrays import Array, spans
from trainer.dataset.dataset import Dataset
from trainer.evaluate.next_orders import next_orders
from trainer.evaluate.report import values_of

GROUPS, WITHIN, BETWEEN = 7, 0.9, 0.7
NEIGHBOURS, ALPHAS = (100, 300, 900), (0.2, 0.5, 0.7, 0.9)


def tifu_knn(data: Dataset, users: Array) -> Array:
    split = next_orders(data, "last", 0, 2000)
    known, asked = (
        _vectors(log, data.item_count) for log in (split.train.log, split.histories.log)
    )
    tried = _lists(known, asked, split.users, list(product(NEIGHBOURS, ALPHAS)))
    best = max(tried, key=lambda key: values_of("ndcg@10", tried[key], split.held_out).mean())
    vectors = _vectors(data.log, data.item_count)
    return _lists(vectors, vectors[users], users, [best])[best]


def _vectors(log: Histories, item_count: int) -> sparse.csr_array:
    owners = log.owners
    is_new_step = np.append(True, (np.diff(log.times) != 0) | (np.diff(owners) != 0))
    once = is_new_step | np.append(True, np.diff(log.items) != 0)
    steps = np.cumsum(is_new_step)
    back = steps[log.offsets[owners + 1] - 1] - steps
    baskets = np.bincount(owners, is_new_step)[owners]
    groups = np.minimum(GROUPS, baskets)
    group = back * groups // baskets
    first, after = (np.ceil(number * baskets / groups) for number in (group, group + 1))
    weights = WITHIN ** (back - first) / (after - first) * BETWEEN**group / groups
    entries = (weights * once).astype(np.float32), (owners, log.items)
    return sparse.csr_array(entries, (len(log), item_count))


def _lists(
    known: sparse.csr_array,
    asked: sparse.csr_array,
    users: Array,
    settings: list[tuple[int, float]],
) -> dict[tuple[int, float], Array]:
    lists = {setting: np.empty((asked.shape[0], 10), int) for setting in settings}
    lengths, transposed = known.power(2).sum(1), known.T.tocsr()
    for rows in spans(asked.shape[0], 250):
        distances = lengths - 2 * (asked[rows] @ transposed).toarray()
        distances[np.arange(len(distances)), users[rows]] = np.inf
        for k in {k for k, _ in settings}:
            nearest = np.argpartition(distances, k, 1)[:, :k]
            parts = (
                np.full(nearest.size, 1 / k, np.float32),
                nearest.ravel(),
                np.arange(len(nearest) + 1) * k,
            )
            theirs = (sparse.csr_array(parts, distances.shape) @ known).toarray()
            for alpha in (alpha for count, alpha in settings if count == k):
                scores = alpha * asked[rows].toarray() + (1 - alpha) * theirs
                top = np.argpartition(-scores, 10, 1)[:, :10]
                order = np.argsort(-np.take_along_axis(scores, top, 1), 1)
                lists[k, alpha][rows] = np.take_along_axis(top, order, 1)
    return lists
