"""`max_per`: at most so many items of each brand, or of each value of any field."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from easerve.arrays import Array, as_mask
from easerve.recommend.choices import Choices
from easerve.recommend.ranking import Lists, Masked, best
from easerve.scoring.scorer import Scores


class Cap(NamedTuple):
    groups: sparse.csr_array  # items × the field's values
    most: int

    def groups_of(self, item: int) -> Array:
        return self.groups.indices[self.groups.indptr[item] : self.groups.indptr[item + 1]]


def groups_in(values: pa.Array) -> sparse.csr_array:
    size, owners = len(values), np.arange(len(values))
    if pa.types.is_list(values.type):
        values, owners = values.flatten(), pc.list_parent_indices(values).to_numpy()
    owners = owners[as_mask(values.is_valid())]
    coded = values.drop_null().dictionary_encode()
    entries = np.ones(len(owners), bool), (owners, coded.indices.to_numpy())
    return sparse.csr_array(entries, shape=(size, len(coded.dictionary)))


def within_caps(
    scores: Scores, masked: Masked, choices: Choices, count: int, caps: Sequence[Cap]
) -> Lists:
    """Walk down one history's ranking, passing over any item of a group that is full.

    Full groups are taken out between rounds, so a huge one costs no more than a small one.
    """
    lists, filled = Lists(np.full((1, count), -1, np.int32), np.zeros((1, count), np.float32)), 0
    taken = [np.zeros(cap.groups.shape[1], np.int32) for cap in caps]
    while True:
        wanted = 3 * (count - filled)
        (items,), (values,) = best(scores, masked, choices, wanted)
        ranked = items[items >= 0].tolist()
        for item, value in zip(ranked, values.tolist(), strict=False):
            places = [(cap, n, cap.groups_of(item)) for cap, n in zip(caps, taken, strict=True)]
            if all((counts[groups] < cap.most).all() for cap, counts, groups in places):
                for _, counts, groups in places:
                    counts[groups] += 1
                lists.items[0, filled], lists.scores[0, filled] = item, value
                filled += 1
                if filled == count:
                    return lists
        if len(ranked) < wanted:
            return lists
        allowed = choices.allowed.copy()
        allowed[ranked] = False
        for cap, counts in zip(caps, taken, strict=True):
            allowed &= ~(cap.groups @ (counts >= cap.most))
        choices = choices.narrowed(allowed)
