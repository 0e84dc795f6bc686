"""Activity that browsers posted. Anyone can forge it, so training bounds each user's share."""

from dataclasses import replace

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER
from easerve.activity.log import joined_logs
from easerve.activity.rule import histories_from

MOST_ITEMS = 50  # of one user: the latest
MOST_STRENGTH = 10  # the sum of their squared weights, as of ten purchases


def with_browsers(shop: Histories, browsers: Histories) -> tuple[Histories, Histories]:
    """From two logs of the same users: the log to learn from, and the whole log to serve."""
    whole = joined_logs(shop, replace(browsers, kinds=browsers.kinds + np.uint8(FROM_BROWSER)))
    likes, shop_likes = histories_from(whole), histories_from(shop)
    is_new = ~shop_likes.where(shop_likes.weights > 0).holds(likes.owners, likes.items)
    added = likes.where(is_new & (likes.kinds >= FROM_BROWSER) & (likes.weights > 0))
    added = added.where(added.offsets[added.owners + 1] - np.arange(len(added.items)) <= MOST_ITEMS)
    strengths = np.bincount(added.owners, added.weights**2, len(added))
    scales = np.sqrt(MOST_STRENGTH / np.maximum(strengths, MOST_STRENGTH))[added.owners]
    weights = (added.weights * scales).astype(np.float32)
    return joined_logs(shop, replace(added, weights=weights)), whole
