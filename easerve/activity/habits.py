"""What a user's events say of each item in them: how often, how lately, and at what intervals.

An item is *taken* by the kind of event that the shop is after: a purchase or, where the data has
none, its strongest kind. A *step* is the events of one time, and an *order* a step that takes
something. As in a history, a dislike cancels what came before, and an uncart makes a cart a view.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from easerve import scratch
from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER, EventKind
from easerve.activity.log import joined_logs
from easerve.activity.rule import histories_from
from easerve.arrays import Array
from easerve.clock import DAY, EARLIEST_SECONDS
from easerve.kernels import kernel

MOST_EVENTS = 5000  # of a user, the latest, are counted one by one
RESENT_SECONDS = 60  # an event that comes again this soon, with nothing between, was sent twice
MOST_GAPS = 7  # the latest, whose median is the usual one
UNKNOWN = -1.0


class Habit(IntEnum):
    """The columns for one user and item. Times are in days."""

    TAKEN = 0
    CARTED = 1
    VIEWED = 2
    LAST_KIND = 3
    STEPS_SINCE = 4
    ORDERS_SINCE = 5  # it was last taken
    ORDERS_SINCE_FIRST = 6
    IN_LAST_ORDERS = 7  # the share of orders that took it, each counting 0.6 of the next
    IN_RECENT_ORDERS = 8  # the same with 0.9
    IN_ALL_ORDERS = 9
    INTEREST = 10  # the weights of its events, each step counting 0.7 of the next
    DAYS_SINCE = 11
    DAYS_SINCE_TAKEN = 12
    USUAL_DAYS = 13  # between two takes
    DUE_BY_DAYS = 14  # the time since, over that
    DUE_BY_ORDERS = 15


class Manner(IntEnum):
    """The columns for one user."""

    ITEMS = 0
    STEPS = 1
    ORDERS = 2
    ORDER_SIZE = 3
    REPEAT_SHARE = 4
    IDLE_DAYS = 5


HABITS, MANNERS = len(Habit), len(Manner)


class Habits(NamedTuple):
    """User u's items are `items[offsets[u]:offsets[u + 1]]`, the latest first."""

    offsets: Array
    items: Array
    table: Array  # a row of `Habit`s for each
    users: Array  # a row of `Manner`s for each user


def habits_of(log: Histories, item_count: int, target: int, ordered: bool, now: float) -> Habits:
    """`target` is the weakest kind that takes. Unless `ordered`, a time of 0 is no time."""
    events = log.offsets, log.items, log.weights, log.times, log.kinds
    return Habits(*_habits(*events, target, ordered, float(now), scratch.slots(item_count)))


def shortened(log: Histories) -> Histories:
    """Each user's events before the `MOST_EVENTS` give way to the history that they make."""
    if log.lengths.max(initial=0) <= MOST_EVENTS:
        return log
    is_old = log.offsets[log.owners + 1] - np.arange(len(log.items)) > MOST_EVENTS
    return joined_logs(histories_from(log.where(is_old)), log.where(~is_old))


@kernel
def _habits(
    offsets: Array,
    items: Array,
    weights: Array,
    times: Array,
    kinds: Array,
    target: int,
    ordered: bool,
    now: float,
    slots: Array,
) -> tuple[Array, Array, Array, Array]:
    room = min(len(items), MOST_EVENTS * (len(offsets) - 1))
    row_offsets, row_items = np.zeros(len(offsets), np.int64), np.empty(room, np.int32)
    table = np.zeros((room, HABITS), np.float32)
    users = np.zeros((len(offsets) - 1, MANNERS), np.float32)
    for user in range(len(users)):
        own = slice(max(offsets[user], offsets[user + 1] - MOST_EVENTS), offsets[user + 1])
        first = row_offsets[user]
        events = items[own], weights[own], times[own], kinds[own]
        row_offsets[user + 1] = first + _walk_back(
            *events, target, ordered, now, slots, row_items[first:], table[first:], users[user]
        )
    return row_offsets, row_items[: row_offsets[-1]], table[: row_offsets[-1]], users


_CANCELLED, _UNCARTED = 1, 2


@kernel
def _walk_back(
    items: Array,
    weights: Array,
    times: Array,
    kinds: Array,
    target: int,
    ordered: bool,
    now: float,
    slots: Array,
    row_items: Array,
    table: Array,
    manner: Array,
) -> int:
    """From one user's latest event to their first. Returns how many rows that fills."""
    latest = times.max() if len(times) else 0.0
    is_timed, now = latest > EARLIEST_SECONDS, max(now, latest)
    # By each item's slot: what later events did to it, and its row, which it gets once it counts.
    states, rows = np.zeros(len(items) + 1, np.uint8), np.full(len(items) + 1, -1, np.int32)
    # By row: the event before this one in the walk, and the intervals between takes.
    seen_step, seen_time = np.empty(len(items), np.int32), np.empty((len(items), 3))
    gaps = np.empty((len(items), MOST_GAPS), np.float32)
    named = count = takes = 0
    step = order = -1
    step_time = order_time = np.nan
    fading, fast, slow = 1 / 0.7, 1 / 0.6, 1 / 0.9
    for k in range(len(items) - 1, -1, -1):
        item, time, kind = items[k], times[k], kinds[k] % FROM_BROWSER
        if kind == EventKind.STATED:
            kind = EventKind.PURCHASE.value if weights[k] > 0 else EventKind.DISLIKE.value
        if slots[item] == 0:
            named += 1
            slots[item] = named
        slot = slots[item]
        if kind == EventKind.DISLIKE:
            states[slot] |= _CANCELLED
        elif kind == EventKind.UNCART:
            states[slot] |= _UNCARTED
        if kind > EventKind.VIEW or weights[k] <= 0 or states[slot] & _CANCELLED:
            continue
        if kind == EventKind.CART and states[slot] & _UNCARTED:
            kind = EventKind.VIEW.value
        row, sort = rows[slot], 0 if kind <= target else kind  # `sort` is its column of counts
        is_repeat = row >= 0 and seen_step[row] == step and table[row, sort] > 0
        window = RESENT_SECONDS if time > EARLIEST_SECONDS else 0
        if is_repeat and time >= (not ordered) and 0 <= seen_time[row, sort] - time <= window:
            continue
        if time != step_time:
            step, step_time, fading = step + 1, time, fading * 0.7
        # An entry of a request that has no time of its own is taken to be happening now.
        days = (now - time) / DAY if time > EARLIEST_SECONDS else 0.0 if is_timed else UNKNOWN
        if row < 0:
            row = rows[slot] = count
            row_items[row], count = item, count + 1
            table[row, Habit.LAST_KIND.value], table[row, Habit.STEPS_SINCE.value] = sort, step
            table[row, Habit.DAYS_SINCE.value] = days
        habit = table[row]
        if sort == 0:
            if time != order_time:
                order, order_time, fast, slow = order + 1, time, fast * 0.6, slow * 0.9
            earlier = int(habit[Habit.TAKEN.value])
            if earlier == 0:
                habit[Habit.ORDERS_SINCE.value], habit[Habit.DAYS_SINCE_TAKEN.value] = order, days
            elif earlier <= MOST_GAPS:
                is_known = min(time, seen_time[row, 0]) > EARLIEST_SECONDS
                gaps[row, earlier - 1] = abs(seen_time[row, 0] - time) / DAY if is_known else 0
            habit[Habit.ORDERS_SINCE_FIRST.value] = order
            habit[Habit.IN_LAST_ORDERS.value] += fast
            habit[Habit.IN_RECENT_ORDERS.value] += slow
            takes += 1
        habit[sort] += 1
        habit[Habit.INTEREST.value] += fading * min(weights[k], 1)
        seen_step[row], seen_time[row, sort] = step, time
    for item in items:
        slots[item] = 0

    orders, repeats = order + 1, 0.0
    for row in range(count):
        repeats += _conclude(table[row], gaps[row], orders)
    manner[Manner.ITEMS.value], manner[Manner.STEPS.value] = count, step + 1
    manner[Manner.ORDERS.value], manner[Manner.ORDER_SIZE.value] = orders, takes / max(1, orders)
    manner[Manner.REPEAT_SHARE.value] = repeats / max(1, takes)
    manner[Manner.IDLE_DAYS.value] = table[0, Habit.DAYS_SINCE.value] if count else UNKNOWN
    return count


@kernel
def _conclude(habit: Array, gaps: Array, orders: int) -> float:
    """Fill in what needs all the events. Returns how many of the takes were repeats."""
    taken = habit[Habit.TAKEN.value]
    habit[Habit.USUAL_DAYS.value] = habit[Habit.DUE_BY_DAYS.value] = UNKNOWN
    habit[Habit.DUE_BY_ORDERS.value] = UNKNOWN
    if taken == 0:
        habit[Habit.ORDERS_SINCE.value] = habit[Habit.ORDERS_SINCE_FIRST.value] = UNKNOWN
        habit[Habit.DAYS_SINCE_TAKEN.value] = UNKNOWN
        return 0.0
    habit[Habit.IN_LAST_ORDERS.value] *= 0.4 / (1 - 0.6**orders)
    habit[Habit.IN_RECENT_ORDERS.value] *= 0.1 / (1 - 0.9**orders)
    habit[Habit.IN_ALL_ORDERS.value] = taken / orders
    since = habit[Habit.ORDERS_SINCE.value]
    span = habit[Habit.ORDERS_SINCE_FIRST.value] - since
    if span > 0:
        habit[Habit.DUE_BY_ORDERS.value] = (since + 1) * (taken - 1) / span
    known = 0
    for k in range(min(int(taken) - 1, MOST_GAPS)):  # sorted in place, without the unknown ones
        gap, place = gaps[k], known
        if gap > 0:
            while place > 0 and gaps[place - 1] > gap:
                gaps[place], place = gaps[place - 1], place - 1
            gaps[place], known = gap, known + 1
    if known:
        usual = (gaps[(known - 1) // 2] + gaps[known // 2]) / 2
        habit[Habit.USUAL_DAYS.value] = usual
        habit[Habit.DUE_BY_DAYS.value] = habit[Habit.DAYS_SINCE_TAKEN.value] / usual
    return taken - 1.0
