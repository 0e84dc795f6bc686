import numpy as np
import pytest
from hypothesis import given

from easerve.activity import habits as module
from easerve.activity.habits import Habit, Manner, habits_of, shortened
from easerve.activity.kinds import EventKind
from easerve.activity.log import log_of
from easerve.activity.rule import histories_from
from tests.matrices import randoms

DAY, START = 86400, 1_700_000_000
WEIGHTS = np.array([1, 0.5, 0.2, 0.2, 0, 0], np.float32)  # by kind


def log(events):
    times, items, kinds = np.array(events).T
    items, kinds = items.astype(np.int32), kinds.astype(np.uint8)
    return log_of(0 * items, items, WEIGHTS[kinds], times.astype(float), kinds, 1)


def by_item(events, now=0, ordered=True):
    habits = habits_of(log(events), 9, EventKind.PURCHASE.value, ordered, now)
    return dict(zip(habits.items.tolist(), habits.table, strict=True)), habits.users[0]


def plainly(events):
    """For each item, the times of its purchases, carts and views that still count."""
    found = {}
    for time, item, kind in sorted(events):
        own = found.setdefault(item, [[], [], []])
        if kind == EventKind.DISLIKE:
            del found[item]
        elif kind == EventKind.UNCART:
            own[1:] = [], own[2] + own[1]
        elif kind != EventKind.IMPRESSION:
            own[kind].append(time)
    return {item: own for item, own in found.items() if any(own)}


@given(random=randoms)
def test_counts_and_intervals_agree_with_a_plain_reckoning(random):
    days, now = random.choice(300, 40, replace=False), START + 400 * DAY
    kinds = random.choice(6, 40, p=[0.55, 0.12, 0.15, 0.08, 0.05, 0.05])
    events = list(zip(START + DAY * days, random.integers(4, size=40), kinds, strict=True))
    (habits, manner), expected = by_item(events, now), plainly(events)
    assert habits.keys() == expected.keys()
    orders = sorted((time for own in expected.values() for time in own[0]), reverse=True)
    assert manner[Manner.ORDERS] == len(orders)
    for item, (bought, *others) in expected.items():
        habit = habits[item]
        assert habit[:3].tolist() == [len(bought), *map(len, others)]
        assert habit[Habit.DAYS_SINCE_TAKEN] == ((now - bought[-1]) / DAY if bought else -1)
        usual = np.median(np.diff(bought)[-7:]) / DAY if len(bought) > 1 else -1
        assert habit[Habit.USUAL_DAYS] == usual
        recent = np.average(np.isin(orders, bought), weights=0.9 ** np.arange(len(orders)))
        assert habit[Habit.IN_RECENT_ORDERS] == pytest.approx(recent, abs=1e-5)


def test_an_order_that_is_sent_twice_counts_once():
    once = [(START, 1, 0), (START + DAY, 1, 0), (START + DAY, 2, 0)]
    twice = [*once, once[0], (START + DAY - 5, 1, 0), (START + DAY - 5, 2, 0)]
    for first, second in zip(by_item(once)[0].values(), by_item(twice)[0].values(), strict=True):
        np.testing.assert_array_equal(first, second)


def test_without_times_each_row_counts():
    assert by_item([(0, 1, 0)] * 3, ordered=False)[0][1][Habit.TAKEN] == 3
    assert by_item([(0, 1, 0)] * 3, ordered=True)[0][1][Habit.TAKEN] == 1


def test_a_very_long_log_is_stored_short_and_gives_the_same_history(monkeypatch):
    monkeypatch.setattr(module, "MOST_EVENTS", 10)
    random = np.random.default_rng(0)
    whole = log([(time, random.integers(6), random.integers(5)) for time in range(200)])
    short = shortened(whole)
    assert 10 < len(short.items) <= 16
    for name in ("items", "weights", "times", "kinds"):
        first, second = (getattr(histories_from(one), name) for one in (whole, short))
        np.testing.assert_array_equal(first, second)
