"""`max_per`: at most so many items of each brand, or of each value of any field."""

import heapq
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from easerve.arrays import Array, as_mask
from easerve.kernels import kernel
from easerve.recommend.choices import Choices
from easerve.recommend.ranking import Lists, Masked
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


def within_caps(scores: Scores, masked: Masked, choices: Choices, count: int, caps: Caps) -> Lists:
    """Walk down one history's ranking, passing over any item of a group that is full."""
    lists = Lists(np.full((1, count), -1, np.int32), np.zeros((1, count), np.float32))
    is_open = choices.allowed.copy()
    is_open[masked.items] = False
    values = scores.values[: scores.offsets[1]]
    _walk(values, scores.items, is_open, choices.popular, *caps.groups, caps.most, *lists)
    return lists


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
    chosen: Array,
    scores: Array,
) -> None:
    taken, count, room = np.zeros(len(fields), np.int32), 0, chosen.shape[1]

    def take(item: int, value: float) -> int:
        for k in range(offsets[item], offsets[item + 1]):
            if taken[groups[k]] >= most[fields[groups[k]]]:
                return 0
        for k in range(offsets[item], offsets[item + 1]):
            taken[groups[k]] += 1
        chosen[0, count], scores[0, count] = item, value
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
