import numpy as np
from hypothesis import given

from easerve.activity.kinds import EventKind
from easerve.activity.log import extended, log_of
from easerve.activity.rule import histories_from
from tests.matrices import randoms

WEIGHTS = np.array([1, 0.5, 0.25, 0.25, 0, 0], np.float32)  # by kind


def plainly(events):
    history = {}
    for time, item, kind in sorted(events):
        if kind == EventKind.UNCART and history.get(item, (0,))[0] == 0.5:
            history[item] = 0.25, history[item][1]
        elif kind not in (EventKind.UNCART, EventKind.IMPRESSION):
            before, _ = history.pop(item, (0, 0))
            history[item] = (0 if kind == EventKind.DISLIKE else max(before, WEIGHTS[kind])), time
    return [(item, *pair) for item, pair in history.items()]


def entries(history):
    return list(zip(history.items, history.weights, history.times, strict=True))


@given(random=randoms)
def test_a_history_is_the_same_made_at_once_or_extended_later(random):
    times, items, kinds = random.integers((20, 6, 6), size=(40, 3)).T
    columns = items.astype(np.int32), WEIGHTS[kinds], times.astype(float), kinds.astype(np.uint8)

    def history(chosen):
        return histories_from(
            log_of(np.zeros(chosen.sum(), np.int32), *(c[chosen] for c in columns), 1)
        )

    expected = plainly(zip(times, items, kinds, strict=True))
    assert entries(history(times >= 0)) == expected
    later = list(zip(*(column[times >= 10].tolist() for column in columns), strict=True))
    assert entries(histories_from(extended(history(times < 10), later, []))) == expected
