"""Judge a model on a split, through the pipeline that would serve it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from easerve.activity.histories import Histories
from easerve.arrays import Array
from easerve.recommend.pipeline import Pipeline
from easerve.recommend.ranking import joined
from trainer.evaluate.metrics import hits_in, parse, per_user
from trainer.evaluate.splits import Split
from trainer.pool import Pool, local, ranked

HISTORY_LENGTHS = (0, 1, 3, 7, 16, 41, 101)  # where each group starts
TASTES = ("niche", "middle", "mainstream")
HEAD_SHARE = 0.25  # the most popular items; the others are the long tail
CURVE_POINTS = 20


class Figure(BaseModel):
    """A mean over users, and half the width of its 95% interval."""

    mean: float
    margin: float
    users: int


class Report(BaseModel):
    accuracy: dict[str, Figure]
    # The breakdowns use the first metric.
    by_history_length: dict[str, Figure]
    by_taste: dict[str, Figure]  # thirds of the users, by their items' mean popularity
    cold_items: Figure | None  # counting only held-out items without a user in training
    repeats: Figure | None = None  # counting only held-out items that are in the history
    new_items: Figure | None = None  # and only the others, where there are both
    # The rest describes lists as long as the longest metric's.
    list_length: int
    coverage: float  # the share of available items on any list
    entropy: float  # of how often each is listed, in bits
    long_tail_share: float
    exposure: list[float]  # the share of places that go to the most popular 5%, 10%, ... of items


def lists_for(pipeline: Pipeline, split: Split, length: int, pool: Pool = local) -> Array:
    return joined(ranked(pipeline, split.histories, length, pool, split.now)).items


def measure(pipeline: Pipeline, split: Split, metric: str, pool: Pool = local) -> Array:
    """One value for each judged user."""
    return values_of(metric, lists_for(pipeline, split, parse(metric)[1], pool), split.held_out)


def judge(pipeline: Pipeline, split: Split, metrics: Sequence[str], pool: Pool = local) -> Report:
    return report_on(lists_for(pipeline, split, longest(metrics), pool), split, metrics)


def longest(metrics: Sequence[str]) -> int:
    return max(parse(metric)[1] for metric in metrics)


def report_on(lists: Array, split: Split, metrics: Sequence[str]) -> Report:
    values = {metric: values_of(metric, lists, split.held_out) for metric in metrics}
    first = values[metrics[0]]
    repeats = split.repeats
    counts = _listings_by_popularity(lists, split)
    shares = counts / max(1, counts.sum())
    reached = np.append(0, np.cumsum(shares))
    return Report(
        accuracy={metric: figure_of(column) for metric, column in values.items()},
        by_history_length=_by_group(first, _length_groups(split.histories)),
        by_taste=_by_group(first, _taste_groups(split)),
        cold_items=_cold_items(metrics[0], lists, split),
        repeats=_among(metrics[0], lists, split.held_out.where(repeats)),
        new_items=_among(metrics[0], lists, split.held_out.where(~repeats))
        if repeats.any()
        else None,
        list_length=lists.shape[1],
        coverage=np.count_nonzero(counts) / max(1, len(counts)),
        entropy=-(shares * np.log2(shares, out=np.zeros_like(shares), where=shares > 0)).sum(),
        long_tail_share=shares[round(HEAD_SHARE * len(shares)) :].sum(),
        exposure=reached[np.linspace(0, len(shares), CURVE_POINTS + 1)[1:].astype(int)].tolist(),
    )


def values_of(metric: str, lists: Array, held_out: Histories) -> Array:
    return per_user(metric, hits_in(lists, held_out), held_out.lengths)


def figure_of(values: Array) -> Figure:
    deviation = values.std(ddof=1) if len(values) > 1 else 0
    return Figure(
        mean=values.mean(), margin=1.96 * deviation / len(values) ** 0.5, users=len(values)
    )


def _by_group(values: Array, groups: dict[str, Array]) -> dict[str, Figure]:
    return {name: figure_of(values[users]) for name, users in groups.items() if len(users)}


def _length_groups(histories: Histories) -> dict[str, Array]:
    lengths, groups = histories.where(histories.weights > 0).lengths, {}
    for low, high in pairwise((*HISTORY_LENGTHS, np.inf)):
        name = f"{low}+" if high == np.inf else f"{low}-{high - 1}" if low else "0"
        groups[name] = np.flatnonzero((lengths >= low) & (lengths < high))
    return groups


def _taste_groups(split: Split) -> dict[str, Array]:
    likes = split.histories.where(split.histories.weights > 0)
    users = np.flatnonzero(likes.lengths)
    totals = np.bincount(likes.owners, split.train.item_users[likes.items], len(likes))
    order = users[np.argsort(totals[users] / likes.lengths[users], kind="stable")]
    return dict(zip(TASTES, np.array_split(order, len(TASTES)), strict=True))


def _cold_items(metric: str, lists: Array, split: Split) -> Figure | None:
    is_cold = np.append(split.train.item_users == 0, True)  # the last stands for any unknown item
    cold = split.held_out.where(is_cold[np.minimum(split.held_out.items, len(is_cold) - 1)])
    return _among(metric, lists, cold)


def _among(metric: str, lists: Array, wanted: Histories) -> Figure | None:
    users = np.flatnonzero(wanted.lengths)
    return figure_of(values_of(metric, lists[users], wanted.take(users))) if len(users) else None


def _listings_by_popularity(lists: Array, split: Split) -> Array:
    """How often each available item is listed, the most popular first."""
    train = split.train
    order = np.argsort(-train.item_users, kind="stable")
    return np.bincount(lists[lists >= 0], minlength=train.item_count)[order[train.available[order]]]
