"""Data to train on, and users to judge the result by."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from easerve.compiled import Array
from easerve.model.histories import Histories, offsets_of
from trainer.dataset import Dataset
from trainer.read.ids import places_in
from trainer.read.interactions import read_interactions
from trainer.read.log import log_of, merged
from trainer.recipe import Reading


@dataclass(frozen=True)
class Split:
    train: Dataset
    histories: Histories  # what each judged user has done
    held_out: Histories  # and the other items that they liked: at least one each


def from_file(train: Dataset, test: Path, reading: Reading) -> Split:
    """Users that only the test file has get an empty history, and items count as misses."""
    rows = read_interactions(test, reading)
    items = places_in(train.items["item_id"].combine_chunks(), rows.item_ids)
    items = np.where(items < 0, train.item_count + np.arange(len(items)), items).astype(np.int32)
    log = log_of(rows.users, items[rows.items], rows.weights, rows.times, len(rows.user_ids))
    users = places_in(train.user_ids, rows.user_ids)
    known = train.histories.take(users[users >= 0])
    lengths = np.zeros(len(users), np.int64)
    lengths[users >= 0] = known.lengths
    histories = known.entries(slice(None), offsets_of(lengths))
    return _judged(train, histories, merged(log, train.item_count + len(items)))


def _judged(train: Dataset, histories: Histories, later: Histories) -> Split:
    """A seen item is never recommended, so only a new like can be a hit."""
    held_out = later.where((later.weights > 0) & ~np.isin(_pairs(later), _pairs(histories)))
    users = np.flatnonzero(held_out.lengths)
    return Split(train, histories.take(users), held_out.take(users))


def _pairs(histories: Histories) -> Array:
    return (histories.owners.astype(np.int64) << 32) + histories.items
