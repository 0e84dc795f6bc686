"""Work out what the second stage knows of the items and of the shop."""

import numpy as np

from easerve.activity.habits import Habit, habits_of
from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER
from easerve.arrays import Array, read_only, spans
from easerve.recommend.second_stage.facts import Fact
from easerve.recommend.second_stage.stage import Taking
from easerve.threads import in_threads
from trainer.dataset.dataset import Dataset

HALF_LIVES = {Fact.TAKES_NOW: 0.01, Fact.TAKES_LATELY: 0.05, Fact.TAKES_THIS_SEASON: 0.25}
DOUBT = 10  # an item's rates start from the shop's, as if that many users had shown them


def taking_of(data: Dataset) -> Taking:
    takes, first_takes = data.takes(data.log).sum(), data.takes(data.histories).sum()
    # With little data, assume that some things are bought again.
    share = (takes - first_takes + 30) / (takes + 100)
    return Taking(target=data.target.value, ordered=data.clock is not None, repeat_share=share)


def facts_of(data: Dataset) -> Array:
    """A row of `Fact`s for each item."""
    table = np.zeros((data.item_count, len(Fact)), np.float32)
    log = data.log.where(data.takes(data.log))
    shares = np.where(log.kinds < FROM_BROWSER, np.float32(1), np.float32(data.browser_share))
    takes = np.bincount(log.items, shares, data.item_count)
    users = np.bincount(data.histories.items, data.votes, data.item_count)
    table[:, Fact.USERS], table[:, Fact.TAKES] = _over_mean(users), _over_mean(takes)
    if data.clock:
        _add_ages(table, log, data.ages(log.times) if data.clock == "timestamp" else None, shares)
    takers = np.bincount(data.histories.items, data.votes * data.takes(data.histories), len(users))
    table[:, Fact.CONVERSION] = _rates(takers, users)
    if len(log.items) > np.count_nonzero(data.takes(data.histories)):
        repeats, chances, gaps, timed = _repeats(data, log)
        table[:, Fact.REPEAT_SHARE] = _rates(repeats, takes)
        table[:, Fact.REPEAT_CHANCE] = _rates(repeats, chances)
        table[:, Fact.USUAL_DAYS] = np.expm1(_rates(gaps, timed, doubt=2))
    return read_only(table)


def _add_ages(table: Array, log: Histories, ages: Array | None, shares: Array) -> None:
    """Positions have no common clock, so there an age is the share of that user's later takes."""
    if ages is None:
        owners, ends = log.owners, np.append(log.times[1:] != log.times[:-1], True)
        ends[log.offsets[1:] - 1] = True
        step_ends = np.flatnonzero(ends)
        step_end = np.repeat(step_ends, np.diff(step_ends, prepend=-1))
        ages = ((log.offsets[owners + 1] - 1 - step_end) / log.lengths[owners]).astype(np.float32)
    takes = np.bincount(log.items, shares, len(table))
    trends = Fact.TREND_NOW, Fact.TREND_LATELY, None
    for (fact, half_life), trend in zip(HALF_LIVES.items(), trends, strict=True):
        recent = np.bincount(log.items, shares * np.exp2(-ages / half_life), len(table))
        table[:, fact] = _over_mean(recent)
        if trend:
            table[:, trend] = (recent + 1) / (takes * recent.sum() / takes.sum() + 1)
    first, last = np.zeros(len(table), np.float32), np.ones(len(table), np.float32)
    np.maximum.at(first, log.items, ages)
    np.minimum.at(last, log.items, ages)
    table[:, Fact.AGE], table[:, Fact.SINCE_LAST_TAKE] = first, last


def _repeats(data: Dataset, takes: Histories) -> Array:
    """For each item: repeats, the orders that could have been one, and usual gaps as logarithms."""

    def sums(users: slice) -> Array:
        habits = habits_of(
            takes.span(users), data.item_count, data.target.value, bool(data.clock), 0
        )
        table = habits.table
        days = table[:, Habit.USUAL_DAYS]
        chances = table[:, Habit.ORDERS_SINCE_FIRST if data.clock else Habit.TAKEN]
        columns = table[:, Habit.TAKEN] - 1, chances, np.log1p(np.maximum(days, 0)), days > 0
        return np.array([np.bincount(habits.items, c, data.item_count) for c in columns])

    users_at_once = max(1, 2**19 * len(takes) // len(takes.items))
    return np.asarray(sum(in_threads(sums, spans(len(takes), users_at_once))))


def _over_mean(counts: Array) -> Array:
    return counts * np.count_nonzero(counts) / max(counts.sum(), 1e-9)


def _rates(hits: Array, chances: Array, doubt: float = DOUBT) -> Array:
    return (hits + doubt * hits.sum() / max(chances.sum(), 1e-9)) / (chances + doubt)
