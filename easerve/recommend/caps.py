"""At most one item of each title and, for `max_per`, so many of each value of a field."""

import heapq
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from easerve.arrays import Array, as_mask
from easerve.kernels import kernel
from easerve.recommend.choices import Choices
from easerve.recommend.ranking import Lists, Masked, best
from easerve.scoring.scorer import Scores


class Groups(NamedTuple):
    """The values of some fields, numbered together."""

    offsets: Array  # where each item's groups start
    groups: Array
    fields: Array  # of each group

    @classmethod
    def of(cls, columns: list[pa.Array]) -> "Groups":
        parts = list(map(_memberships, columns))
        joined = parts[0] if len(parts) == 1 else sparse.hstack(parts, "csr")
        fields = np.repeat(np.arange(len(parts), dtype=np.int8), [part.shape[1] for part in parts])
        return cls(joined.indptr.astype(np.int32), joined.indices.astype(np.int32), fields)


class Caps(NamedTuple):
    groups: Groups
    most: Array  # for each field


def _memberships(values: pa.Array) -> sparse.csr_array:
    size, owners = len(values), np.arange(len(values))
    if pa.types.is_list(values.type):
        values, owners = values.flatten(), pc.list_parent_indices(values).to_numpy()
    owners = owners[as_mask(values.is_valid())]
    coded = values.drop_null().dictionary_encode()
    entries = np.ones(len(owners), bool), (owners, coded.indices.to_numpy())
    return sparse.csr_array(entries, shape=(size, len(coded.dictionary)))


NO_CAPS = Caps(
    Groups(np.empty(0, "i4"), np.empty(0, "i4"), np.empty(0, "i1")), np.empty(0, np.int64)
)


def within_caps(
    scores: Scores,
    masked: Masked,
    choices: Choices,
    count: int,
    caps: Caps | None,
    titles: Array,
    beside: Masked,
) -> Lists:
    """No list repeats a title, or has that of an item which it stands `beside`."""
    if caps:
        rows = np.arange(len(masked.offsets) - 1)
        shape = len(rows), count
        lists = Lists(np.empty(shape, np.int32), np.empty(shape, np.float32))
    else:
        lists = best(scores, masked, choices, count)
        if not (len(titles) and len(rows := _repeating_a_title(lists.items, titles, *beside))):
            return lists
    groups, most = caps or NO_CAPS
    limits = *groups, most, titles, *beside
    _walk_rows(rows, *scores, *masked, choices.allowed, choices.popular, *limits, *lists)
    return lists


@kernel
def _repeating_a_title(lists: Array, titles: Array, offsets: Array, beside: Array) -> Array:
    rows, found = np.empty(len(lists), np.int64), 0
    keys = np.empty(lists.shape[1] + len(beside), np.uint64)
    for row in range(len(lists)):
        count = repeats = 0
        for item in beside[offsets[row] : offsets[row + 1]]:
            keys[count], count = titles[item], count + 1
        for item in lists[row]:
            if item >= 0 and titles[item]:
                for k in range(count):
                    repeats += keys[k] == titles[item]
                keys[count], count = titles[item], count + 1
        rows[found] = row
        found += repeats > 0
    return rows[:found]


@kernel
def _walk_rows(
    rows: Array,
    score_offsets: Array,
    values: Array,
    items: Array,
    shared: bool,
    masked_offsets: Array,
    masked: Array,
    allowed: Array,
    popular: Array,
    offsets: Array,
    groups: Array,
    fields: Array,
    most: Array,
    titles: Array,
    beside_offsets: Array,
    beside: Array,
    chosen: Array,
    scores: Array,
) -> None:
    for row in rows:
        is_open, own = allowed.copy(), slice(score_offsets[row], score_offsets[row + 1])
        for item in masked[masked_offsets[row] : masked_offsets[row + 1]]:
            is_open[item] = False
        shown = beside[beside_offsets[row] : beside_offsets[row + 1]]
        scored, limits = items if shared else items[own], (offsets, groups, fields, most, titles)
        _walk(values[own], scored, is_open, popular, *limits, shown, chosen[row], scores[row])


@kernel
def _walk(
    values: Array,
    items: Array,
    is_open: Array,
    popular: Array,
    offsets: Array,
    groups: Array,
    fields: Array,
    most: Array,
    titles: Array,
    beside: Array,
    chosen: Array,
    scores: Array,
) -> None:
    """Go down one history's ranking, passing over any item of a group that is full."""
    taken, count, room = np.zeros(len(fields), np.int32), 0, len(chosen)
    shown = np.zeros(len(beside) + room, np.uint64)
    for k in range(len(beside) if len(titles) else 0):
        shown[k] = titles[beside[k]]
    for k in range(room):
        chosen[k], scores[k] = -1, 0

    def take(item: int, value: float) -> int:
        first, last = (offsets[item], offsets[item + 1]) if len(offsets) else (0, 0)
        for k in range(first, last):
            if taken[groups[k]] >= most[fields[groups[k]]]:
                return 0
        if len(titles) and titles[item]:
            for k in range(len(beside) + count):
                if shown[k] == titles[item]:
                    return 0
            shown[len(beside) + count] = titles[item]
        for k in range(first, last):
            taken[groups[k]] += 1
        chosen[count], scores[count] = item, value
        return 1

    # Most pages fill from the highest scores, so those are sorted out first, in bands.
    peak = np.float32(0)
    for value in values:
        peak = max(peak, value)
    for high, low in ((np.inf, peak / 3), (peak / 3, peak / 12), (peak / 12, 0.0), (0.0, -np.inf)):
        if low == -np.inf:  # before the negative scores come the items that have none
            is_scored = np.zeros(len(is_open), np.bool_)
            for k in range(len(values)):
                is_scored[items[k]] |= values[k] != 0
            for item in popular:
                if count < room and is_open[item] and not is_scored[item]:
                    count += take(item, 0.0)
        heap = [
            (-values[k], items[k])
            for k in range(len(values))
            if low < values[k] <= high and values[k] != 0 and is_open[items[k]]
        ]
        heapq.heapify(heap)
        while heap and count < room:
            negated, item = heapq.heappop(heap)
            count += take(item, -negated)
        if count == room:
            return
