"""Activity that browsers posted. Anyone can forge it, so training bounds each user's share."""

from dataclasses import replace

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER
from easerve.activity.log import log_of
from easerve.activity.rule import histories_from

MOST_ITEMS = 50  # of one user: the latest
MOST_STRENGTH = 10  # the sum of their squared weights, as of ten purchases


def with_browsers(shop: Histories, browsers: Histories) -> tuple[Histories, Histories]:
    """From two logs of the same users: the log to learn from, and the whole histories to serve."""
    whole = histories_from(_joined(shop, browsers))
    shop_likes = histories_from(shop)
    is_added = ~shop_likes.where(shop_likes.weights > 0).holds(whole.owners, whole.items)
    is_added &= browsers.holds(whole.owners, whole.items)
    whole = replace(whole, kinds=whole.kinds + np.uint8(FROM_BROWSER) * is_added)

    added = whole.where(is_added & (whole.weights > 0))
    added = added.where(added.offsets[added.owners + 1] - np.arange(len(added.items)) <= MOST_ITEMS)
    strengths = np.bincount(added.owners, added.weights**2, len(added))
    scales = np.sqrt(MOST_STRENGTH / np.maximum(strengths, MOST_STRENGTH))[added.owners]
    return _joined(shop, replace(added, weights=(added.weights * scales).astype(np.float32))), whole


def _joined(first: Histories, second: Histories) -> Histories:
    names = "owners", "items", "weights", "times", "kinds"
    owners, items, weights, times, kinds = (
        np.append(getattr(first, n), getattr(second, n)) for n in names
    )
    return log_of(owners, items, weights, times, kinds, len(first))
