"""Why an item is listed: the history's items that point to it, and the user's own habits."""

import numpy as np

from easerve.activity.habits import Habit, Habits
from easerve.activity.histories import Histories
from easerve.activity.kinds import EventKind
from easerve.arrays import Array
from easerve.catalogue.catalogue import Catalogue
from easerve.kernels import kernel
from easerve.recommend.request import OwnReason, Reason
from easerve.scoring.scorer import Scorer

MOST_REASONS = 3
_VERBS = {"purchase": "Bought", "cart": "Put in the cart", "view": "Viewed"}
_PERIODS = (("year", 365.25, 0.95), ("month", 30.44, 1.9), ("week", 7, 0.93), ("day", 1, 0))


def reasons(
    scorer: Scorer,
    catalogue: Catalogue,
    history: Histories,
    page: list[tuple[int, float]],
    factors: Array | None,
    is_rescored: bool,
) -> list[list[Reason]]:
    """S's score is a sum over the history. Its largest terms, scaled as the score was since."""
    listed, scores = np.array([i for i, _ in page], np.int32), np.array([s for _, s in page])
    block = scorer.between(history.items, listed)
    sources, shares = _largest(block, history.items, history.weights, catalogue.available)
    if is_rescored:
        sums = history.weights @ block
        positive = np.maximum(block * history.weights[:, None], 0).sum(0)
        totals = np.where(sums * scores > 0, sums, np.copysign(positive, scores))
        shares = shares * np.divide(scores, totals, out=0 * scores, where=totals != 0)[:, None]
    elif factors is not None:
        shares = shares * np.where(scores > 0, factors[listed], 1 / factors[listed])[:, None]
    ids = catalogue.ids
    return [
        [
            {"item_id": ids[source], "contribution": share}
            for source, share in zip(own_sources, own_shares, strict=True)
            if share
        ]
        for own_sources, own_shares in zip(sources.tolist(), shares.tolist(), strict=True)
    ]


def own_reasons(habits: Habits, target: int, listed: list[int]) -> list[list[OwnReason]]:
    """From one user's habits."""
    rows = dict(zip(habits.items.tolist(), habits.table, strict=True))
    return [_own(rows[item].tolist(), target) if item in rows else [] for item in listed]


def _own(habit: list[float], target: int) -> list[OwnReason]:
    found: list[OwnReason] = []
    for column in (Habit.TAKEN, Habit.CARTED, Habit.VIEWED):
        if not (times := int(habit[column])):
            continue
        event = EventKind(column or target).name.lower()
        since = habit[Habit.DAYS_SINCE] if habit[Habit.LAST_KIND] == column else -1
        since, every = (since, -1) if column else habit[Habit.DAYS_SINCE_TAKEN : Habit.DUE_BY_DAYS]
        text = f"{_VERBS[event]} {'once' if times == 1 else f'{times} times'}"
        if every >= 0.5 and times > 2:
            text += f", usually every {_period(every)}"
        days_since, every_days = (round(days, 1) if days >= 0 else None for days in (since, every))
        found.append(
            {
                "event": event,  # type: ignore[typeddict-item]
                "times": times,
                "days_since": days_since,
                "every_days": every_days,
                "text": text,
            }
        )
    return found


def _period(days: float) -> str:
    name, length = next((name, size) for name, size, least in _PERIODS if days >= least * size)
    if name == "week" and days < 21 and abs(days / 7 - round(days / 7)) > 0.2:
        name, length = "day", 1
    count = max(1, round(days / length))
    return name if count == 1 else f"{count} {name}s"


@kernel
def _largest(block: Array, items: Array, weights: Array, available: Array) -> tuple[Array, Array]:
    """For each column: the available items with the largest positive shares, padded with zeros."""
    sources = np.zeros((block.shape[1], MOST_REASONS), np.int32)
    shares = np.zeros(sources.shape, np.float32)
    for row in range(len(items)):
        for column in range(len(sources) if available[items[row]] else 0):
            source, share = items[row], weights[row] * block[row, column]
            for place in range(MOST_REASONS):
                if share > shares[column, place]:
                    shares[column, place], share = share, shares[column, place]
                    sources[column, place], source = source, sources[column, place]
    return sources, shares
