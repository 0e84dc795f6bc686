"""A purchase that was posted and is in the export too counts once."""

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.kinds import EventKind
from easerve.clock import DAY


def without_copies(posted: Histories, exported: Histories) -> Histories:
    """An export may use another time zone, or give dates alone, so a day's leeway is allowed."""
    users = np.flatnonzero(posted.lengths)
    new, old = posted.take(users), exported.take(users)
    owners, items, times, kinds = (
        np.append(getattr(new, name), getattr(old, name))
        for name in ("owners", "items", "times", "kinds")
    )
    order = np.lexsort((times, items, owners))
    order = order[kinds[order] == EventKind.PURCHASE]
    is_posted = order < len(new.items)
    pairs = (np.diff(owners[order]) == 0) & (np.diff(items[order]) == 0)
    pairs &= (np.diff(times[order]) < DAY) & (is_posted[1:] != is_posted[:-1])
    # In a run of such neighbours, the first goes with the second, the third with the fourth.
    places = np.arange(len(pairs))
    pairs &= (places - np.maximum.accumulate(np.where(pairs, -1, places))) % 2 == 1
    kept = np.ones(len(new.items), bool)
    kept[np.minimum(order[1:], order[:-1])[pairs]] = False
    return posted.where(kept)
