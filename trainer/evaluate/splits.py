"""Data to train on, and users to judge the result by."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.rule import histories_from
from easerve.arrays import Array, places_in
from easerve.errors import SettingsError
from trainer.dataset.dataset import Dataset
from trainer.dataset.matching import matched
from trainer.read.interactions import read_interactions
from trainer.recipe import Method, Reading

HELD_OUT_SHARE = 0.2  # of a user's likes
LATEST_SHARE = 0.1  # of all rows
UNSEEN_SHARE = 0.1  # of users
MOST_GIVEN = 3  # of an order's items
FEWEST_USERS = 100  # that a validation can tell anything from


@dataclass(frozen=True)
class Split:
    train: Dataset
    users: Array  # the judged users' rows in `train`, or -1
    histories: Histories  # what each has done
    held_out: Histories  # and the other items that they liked: at least one each
    now: float = 0  # when they are asked

    @property
    def repeats(self) -> Array:
        """Marks the held-out items that are in the history."""
        return _has_pairs(self.histories, self.held_out)

    def of(self, chosen: Array) -> "Split":
        """Judging only the marked users."""
        if chosen.all():
            return self
        rows = np.flatnonzero(chosen)
        histories, held_out = self.histories.take(rows), self.held_out.take(rows)
        return replace(self, users=self.users[rows], histories=histories, held_out=held_out)


def from_file(train: Dataset, test: Path, reading: Reading, with_repeats: bool = False) -> Split:
    """Users that only the test file has get an empty history, and items count as misses."""
    named = [tally.columns["item_id"] for tally in train.tallies if "item_id" in tally.columns]
    rows = read_interactions(test, reading.model_copy(update={"query": None}), item_columns=named)
    rows = matched(rows, train.listing)
    items = train.listing.rows_of(rows.item_ids)
    items = np.where(items < 0, train.item_count + np.arange(len(items)), items).astype(np.int32)
    log = rows.log(items)
    users = places_in(train.user_ids, rows.user_ids)
    histories = histories_from(train.log.take_or_none(users))
    later = histories_from(log)
    if not with_repeats:
        return _judged(train, users, histories, later)
    is_taken = train.takes(later)
    taken = later.where(is_taken if is_taken.any() else later.weights > 0)
    return Split(train, users, histories, taken, train.end).of(taken.lengths > 0)


def natural_methods(data: Dataset) -> list[Method]:
    """The splits that the data allows, the most like real use first."""
    methods: list[Method] = ["time", "last", "random"]
    if data.is_baskets:
        return ["time", "random"] if data.clock else ["random"]
    return methods[("timestamp", "position", None).index(data.clock) :]


def check_method(data: Dataset, method: Method) -> None:
    if method in ("time", "last") and method not in natural_methods(data):
        needed = "timestamps" if method == "time" else "timestamps or positions"
        raise SettingsError(f"--split {method} needs {needed}, and the data has none.")


def make_split(data: Dataset, method: Method, seed: int, most_users: int | None = None) -> Split:
    """With `most_users`, only a sample is judged, and the others keep what they can."""
    check_method(data, method)
    if data.is_baskets:
        return basket_split(data, method, seed, most_users)
    random, log = np.random.default_rng(seed), data.log
    judged = np.ones(len(log), bool)
    if method == "unseen-users":
        judged = sample(judged, max(1, round(UNSEEN_SHARE * len(log))), random)
    if method == "time":
        later = log.times > np.quantile(log.times, 1 - LATEST_SHARE, method="lower")
    elif method == "last":
        is_last = log.times == log.times[log.offsets[1:] - 1][log.owners]
        judged = sample(log.where(~is_last).lengths > 0, most_users, random)
        later = is_last & judged[log.owners]
    else:
        likes = data.histories.where(data.histories.weights > 0)
        judged = sample(judged & (likes.lengths > 1), most_users, random)
        likes = likes.where(judged[likes.owners])
        share = 0 if method == "leave-one-out" else HELD_OUT_SHARE
        later = _has_pairs(likes.where(at_random(likes, share, random)), log)
    earlier = data.only(~later)
    train = earlier
    if method == "unseen-users":
        train = data.only(~judged[log.owners])
    split = _judged(train, np.arange(len(log)), earlier.histories, histories_from(log.where(later)))
    if most_users is None:
        return split
    # A user without a history gets the same list from every model, and so tells none apart.
    return split.of(sample(split.histories.lengths > 0, most_users, random))


def basket_split(data: Dataset, method: Method, seed: int, most: int | None) -> Split:
    """Whole orders are held out. Each is asked with a few of its items, for the others."""
    random, log = np.random.default_rng(seed), data.log
    share = LATEST_SHARE * (1 if np.count_nonzero(log.lengths > 1) > 5000 else 2.5)
    rows = np.flatnonzero(log.lengths)
    order = log.times[log.offsets[rows]] if method == "time" else random.random(len(rows))
    is_held = np.zeros(len(log), bool)
    is_held[rows[order > np.quantile(order, 1 - share)]] = True
    train = replace(data, log=log.where(~is_held[log.owners]))
    asked = np.flatnonzero(sample(is_held & (log.lengths > 1), most, random))
    # A few orders are each asked several times, with other items, to lessen the noise.
    times = np.clip(min(most or 0, 6000) // max(1, len(asked)), 1, 3)
    return completions(
        train, log, np.repeat(asked, np.minimum(log.lengths[asked] - 1, times)), random
    )


def completions(train: Dataset, log: Histories, rows: Array, random: np.random.Generator) -> Split:
    baskets = log.take(rows)
    counts = np.minimum(random.integers(1, MOST_GIVEN + 1, len(rows)), baskets.lengths - 1)
    given = _places_at_random(baskets, random) < counts[baskets.owners]
    return Split(train, rows, baskets.where(given), baskets.where(~given))


def with_share_of_users(split: Split, share: float, seed: int) -> Split:
    """Fewer users to learn from. The judged ones keep their histories."""
    log = split.train.log
    present = log.lengths > 0
    kept = sample(present, max(1, round(share * present.sum())), np.random.default_rng(seed))
    return replace(split, train=split.train.only(kept[log.owners]))


def sample(among: Array, most: int | None, random: np.random.Generator) -> Array:
    chosen = np.zeros(len(among), bool)
    chosen[random.permutation(np.flatnonzero(among))[:most]] = True
    return chosen


def at_random(likes: Histories, share: float, random: np.random.Generator) -> Array:
    """That share of each user's entries, and at least one."""
    counts = np.maximum(1, np.round(share * likes.lengths))
    return _places_at_random(likes, random) < counts[likes.owners]


def _places_at_random(likes: Histories, random: np.random.Generator) -> Array:
    owners = likes.owners
    return np.argsort(owners + random.random(len(owners))) - likes.offsets[owners]


def _judged(train: Dataset, users: Array, histories: Histories, later: Histories) -> Split:
    """A seen item is never recommended, so only a new like can be a hit."""
    held_out = later.where((later.weights > 0) & ~_has_pairs(histories, later))
    return Split(train, users, histories, held_out).of(held_out.lengths > 0)


def _has_pairs(known: Histories, asked: Histories) -> Array:
    return known.holds(asked.owners, asked.items)
