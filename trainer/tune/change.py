"""How much the data has changed since the live version, which decides what a retrain repeats."""

from typing import NamedTuple

import numpy as np

from easerve.activity.habits import shortened
from easerve.activity.histories import Histories
from easerve.arrays import Array
from easerve.registry.version import Version
from trainer.dataset.dataset import Dataset

SEARCH_AFTER, CHECK_AFTER = 0.25, 0.05
SAMPLED_EVENTS = 300_000


class Change(NamedTuple):
    """Events gained and lost, as a share of all, added up over the retrains since each."""

    since_search: float = 0
    since_check: float = 0

    @property
    def needs_search(self) -> bool:
        return self.since_search > SEARCH_AFTER

    @property
    def needs_check(self) -> bool:
        return self.since_check > CHECK_AFTER


def change_since(live: Version, data: Dataset) -> Change:
    """Users are sorted by keyed hash, so those below one hash are a fair sample of both."""
    assert data.people
    (people, users), old_keys = data.people, live.people.user_keys
    old_count = min(len(old_keys), int(np.searchsorted(live.log.offsets, SAMPLED_EVENTS)))
    new_count = len(users)
    if old_count < len(old_keys):
        new_count = int(people.user_keys.searchsorted(old_keys[old_count]))
    is_dated = data.clock == "timestamp"
    old = _marks(live.log.span(slice(0, old_count)), old_keys, None, is_dated)
    log, rows = data.whole_log.take(users[:new_count]), live.listing.rows_of(data.listing.ids)
    new = _marks(shortened(log), people.user_keys, rows, is_dated)
    share = len(np.setxor1d(old, new, assume_unique=True)) / max(1, len(old))
    manifest = live.manifest
    return Change(manifest.change_since_search + share, manifest.change_since_check + share)


def _marks(log: Histories, keys: Array, rows: Array | None, is_dated: bool) -> Array:
    """A number for each distinct event. Positions can shift by themselves, so are left out."""
    users = np.ascontiguousarray(keys[: len(log)]).view(np.int64)[::2]
    items = (log.items if rows is None else rows[log.items]).astype(np.int64)
    seconds = (log.times * is_dated).astype(np.int64)
    return np.unique(users[log.owners] + (items << 36) + 16 * seconds + log.kinds)
