"""S as a sparse matrix. A history costs what its rows hold, whatever the catalogue's size."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from easerve import scratch
from easerve.activity.histories import Histories
from easerve.arrays import Array
from easerve.kernels import kernel
from easerve.scoring.scorer import Matrix, Scores


@dataclass(frozen=True)
class Sparse(Matrix):
    """As `Dense`, with the matrix in compressed rows."""

    layout: ClassVar[str] = "sparse"
    batch: ClassVar[int] = 128

    offsets: Array  # int64
    columns: Array  # int32
    values: Array  # float32
    items: Array
    places: Array
    row_scale: Array
    column_scale: Array

    @property
    def row_cost(self) -> float:
        return len(self.values) / max(1, len(self.items)) * 3e-5

    def score(self, histories: Histories) -> Scores:
        parts = _score_sparse(
            self.offsets,
            self.columns,
            self.values,
            self.items,
            self.places,
            self.row_scale,
            self.column_scale,
            histories.offsets,
            histories.items,
            histories.weights,
        )
        return Scores(*parts, False)

    def blocks(self, sources: Array, offsets: Array, targets: Array) -> Array:
        matrix = self.offsets, self.columns, self.values, self.row_scale, self.column_scale
        slots = scratch.slots(len(self.items))
        return _blocks(*matrix, self.places, sources, offsets, self.places[targets], slots)


@kernel
def _blocks(
    row_offsets: Array,
    columns: Array,
    values: Array,
    row_scale: Array,
    column_scale: Array,
    places: Array,
    sources: Array,
    offsets: Array,
    wanted: Array,
    slots: Array,
) -> Array:
    blocks = np.zeros((sources.shape[1], len(wanted)), np.float32)
    for user in range(len(sources)):
        own = wanted[offsets[user] : offsets[user + 1]]
        for j, column in enumerate(own):
            if column >= 0:
                slots[column] = j + 1
        for i, source in enumerate(sources[user]):
            if source < 0 or places[source] < 0:
                continue
            row = places[source]
            found = np.zeros(len(own) + 1, np.float32)  # slot 0 takes what is not wanted
            for k in range(row_offsets[row], row_offsets[row + 1]):
                found[slots[np.uint32(columns[k])]] = values[k]
            for j, column in enumerate(own):
                if column >= 0:
                    value = found[slots[column]]
                    blocks[i, offsets[user] + j] = row_scale[row] * value * column_scale[column]
        for column in own:
            slots[max(0, column)] = 0
    return blocks


@kernel
def _score_sparse(
    row_offsets: Array,
    columns: Array,
    values: Array,
    column_items: Array,
    places: Array,
    row_scale: Array,
    column_scale: Array,
    offsets: Array,
    items: Array,
    weights: Array,
) -> tuple[Array, Array, Array]:
    reach = np.zeros(len(offsets) - 1, np.int64)  # the most columns that each history can touch
    total = 0
    for user in range(len(reach)):
        for k in range(offsets[user], offsets[user + 1]):
            row = places[items[k]]
            if row >= 0 and weights[k] != 0:
                reach[user] += row_offsets[row + 1] - row_offsets[row]
        reach[user] = min(reach[user], len(column_items))
        total += reach[user]
    score_offsets = np.zeros(len(offsets), np.int64)
    scores, scored = np.empty(total, np.float32), np.empty(total, np.int32)
    count = 0
    for user in range(len(reach)):
        # Sums go into a hash table. Once it is as large as the catalogue, nothing collides.
        size = 2
        while size < min(3 * reach[user], len(column_items)):
            size *= 2
        mask = np.uint64(size - 1)
        keys, sums = np.zeros(size, np.int32), np.zeros(size, np.float32)
        first = count
        for k in range(offsets[user], offsets[user + 1]):
            row = places[items[k]]
            if row < 0 or weights[k] == 0:
                continue
            factor = weights[k] * row_scale[row]
            own = slice(row_offsets[row], row_offsets[row + 1])
            row_columns, row_values = columns[own], values[own]
            for entry in range(len(row_columns)):
                key = row_columns[entry] + 1
                slot = np.uint64(key * 2654435761) & mask
                while keys[slot] != key:
                    if keys[slot] == 0:
                        keys[slot], scored[count] = key, slot
                        count += 1
                    else:
                        slot = (slot + np.uint64(1)) & mask
                sums[slot] += factor * row_values[entry]
        for k in range(first, count):
            column = keys[scored[k]] - 1
            scores[k], scored[k] = sums[scored[k]] * column_scale[column], column_items[column]
        score_offsets[user + 1] = count
    return score_offsets, scores, scored
