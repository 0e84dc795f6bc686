"""Splits that ask what a user takes next, repeats included.

Here each judged row is one moment in a user's log, and a user can have several. The model learns
from nothing that is held out. A row's history has all that the user did before its moment, as a
request has the events since the last training.
"""

from dataclasses import replace

import numpy as np

from easerve.activity.habits import MOST_EVENTS
from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER
from easerve.activity.rule import histories_from
from easerve.arrays import Array, offsets_of, ranges
from easerve.recommend.intents import INTENTS, Intent
from trainer.dataset.dataset import Dataset
from trainer.evaluate.splits import (
    HELD_OUT_SHARE,
    LATEST_SHARE,
    Split,
    at_random,
    basket_split,
    check_method,
    sample,
)
from trainer.recipe import Method

MOST_OF_A_USER = 30  # rows
MOST_ENTRIES = 3_000_000  # in the rows' histories


def next_orders(data: Dataset, method: Method, seed: int, most: int) -> Split:
    """With `time`, each history is moved along the clock, so that it is asked at `data.end`."""
    check_method(data, method)
    if data.is_baskets:
        return basket_split(data, method, seed, most)
    random, log = np.random.default_rng(seed), data.whole_log
    is_label = data.takes(log)
    if data.buyers.any():  # anyone can forge the others
        is_label &= log.kinds < FROM_BROWSER
    if method not in ("time", "last"):
        return _at_random(data, is_label, method, random, most)
    labels = np.flatnonzero(is_label)
    owners, times = log.owners[labels], log.times[labels]
    is_first = np.append(True, (owners[1:] != owners[:-1]) | (times[1:] != times[:-1]))
    firsts = np.flatnonzero(is_first[: len(labels)])  # of each order's labels
    owners, times, sizes = owners[firsts], times[firsts], np.diff(firsts, append=len(labels))
    has_past = times > log.times[log.offsets[owners]]
    if method == "time":
        cuts = np.full(len(log), np.quantile(log.times, 1 - LATEST_SHARE, method="higher"))
    else:
        cuts = _last_orders(owners[has_past], times[has_past], len(log), random, most)
    rows = _fairly(np.flatnonzero(has_past & (times >= cuts[owners])), owners, random)[:most]
    costs = np.minimum(log.lengths, MOST_EVENTS)[owners[rows]]
    rows = np.sort(rows[np.cumsum(costs) <= MOST_ENTRIES])
    users, asked = owners[rows], times[rows]
    if method == "time":
        # A page asks just before the order. An e-mail asks at any time since the one before.
        before = np.where(owners[rows - 1] == users, times[rows - 1], log.times[log.offsets[users]])
        before = np.maximum(
            np.where(before < asked, before, log.times[log.offsets[users]]), cuts[users] - 1
        )
        early = random.random(len(rows)) * random.integers(2, size=len(rows))
        asked = np.maximum(asked - early * (asked - before), np.nextafter(before, np.inf))
    past = log.take(users)
    past = past.where(past.times < np.repeat(asked, past.lengths))
    if method == "time":
        past = replace(past, times=past.times + np.repeat(data.end - asked, past.lengths))
    taken = log.entries(labels[ranges(firsts[rows], sizes[rows])], offsets_of(sizes[rows]))
    train = data.with_events(lambda part: part.times < np.repeat(cuts, part.lengths))
    return replace(_judged(train, users, past, taken), now=data.end)


def rows_for(split: Split, intent: Intent) -> Split:
    """Judging only the held-out items that the intent can list."""
    question, held_out = INTENTS[intent], split.held_out
    if not question.own_items:
        held_out = held_out.where(~split.repeats)
    elif not question.new_items:
        taken = split.histories.where(split.train.takes(split.histories))
        held_out = held_out.where(taken.holds(held_out.owners, held_out.items))
    return replace(split, held_out=held_out).of(held_out.lengths > 0)


def _last_orders(
    owners: Array, times: Array, user_count: int, random: np.random.Generator, most: int
) -> Array:
    """When each user's held-out orders start: the last or, if users are few, the last tenth."""
    counts = np.bincount(owners, minlength=user_count)
    users = np.flatnonzero(sample(counts > 0, most, random))
    held = np.clip(np.round(LATEST_SHARE * counts[users]), 1, max(1, most // max(1, len(users))))
    cuts = np.full(user_count, np.inf)
    cuts[users] = times[np.cumsum(counts)[users] - held.astype(int)]
    return cuts


def _fairly(rows: Array, owners: Array, random: np.random.Generator) -> Array:
    """One row of each user, then a second, and so on, in a random order."""
    rows = rows[np.argsort(owners[rows] + random.random(len(rows)))]
    turns = np.arange(len(rows)) - np.searchsorted(owners[rows], owners[rows])
    order = np.argsort(turns + random.random(len(rows)))
    return rows[order[turns[order] < MOST_OF_A_USER]]


def _at_random(
    data: Dataset, is_label: Array, method: Method, random: np.random.Generator, most: int
) -> Split:
    """The views and carts of a held-out purchase stay, since they came before it."""
    log = data.whole_log
    most = min(most, int(MOST_ENTRIES / log.lengths.mean()))
    judged = sample((log.lengths > 1) & (log.where(is_label).lengths > 0), most, random)
    is_held = is_label & judged[log.owners]
    share = 0 if method == "leave-one-out" or judged.sum() > most / 4 else HELD_OUT_SHARE
    is_held[is_held] = at_random(log.where(is_held), share, random)
    taken, past, users = log.where(is_held), log.where(~is_held), np.flatnonzero(judged)
    if data.served is None:
        train = replace(data, log=past)
    else:
        train = data.with_events(lambda part: ~taken.holds(part.owners, part.items))
    return _judged(train, users, past.take(users), taken.take(users))


def _judged(train: Dataset, users: Array, past: Histories, taken: Histories) -> Split:
    histories = histories_from(past)
    split = Split(train, users, histories, replace(histories_from(taken), made_from=None))
    return split.of(histories.where(histories.weights > 0).lengths > 0)
