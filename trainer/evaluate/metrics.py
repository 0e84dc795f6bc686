"""Accuracy of ranked lists: one value for each user, with T held-out items and hit_r at rank r.

recall@k         Σ hit_r / T
capped-recall@k  Σ hit_r / min(k, T)
precision@k      Σ hit_r / k
ndcg@k           Σ hit_r / log2(1 + r), over the same sum for min(k, T) hits at the top
map@k            Σ hit_r · precision@r / min(k, T)
"""

import re

import numpy as np

from easerve.activity.histories import Histories
from easerve.arrays import Array
from easerve.errors import SettingsError

NAMES = ("ndcg", "recall", "capped-recall", "precision", "map")


def parse(metric: str) -> tuple[str, int]:
    match = re.fullmatch(rf"({'|'.join(NAMES)})@([1-9]\d{{0,2}})", metric.lower())
    if not match:
        raise SettingsError(
            f"{metric!r} is not a metric. Write one of {', '.join(NAMES)} and a list length "
            "under 1000, such as ndcg@10."
        )
    return match[1], int(match[2])


def hits_in(lists: Array, held_out: Histories) -> Array:
    """Whether each place of each user's list holds one of their held-out items."""
    return held_out.holds(np.arange(len(lists))[:, None], lists)


def per_user(metric: str, hits: Array, held_out_counts: Array) -> Array:
    name, k = parse(metric)
    hits = hits[:, :k]
    ranks = np.arange(1, k + 1)
    possible = np.minimum(held_out_counts, k)
    if name == "ndcg":
        gains = 1 / np.log2(1 + ranks)
        return (hits * gains[: hits.shape[1]]).sum(1) / np.cumsum(gains)[possible - 1]
    if name == "map":
        return (hits * hits.cumsum(1) / ranks[: hits.shape[1]]).sum(1) / possible
    return hits.sum(1) / {"recall": held_out_counts, "capped-recall": possible}.get(name, k)
