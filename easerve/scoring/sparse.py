"""S as a sparse matrix. A history costs what its rows hold, whatever the catalogue's size."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from easerve import scratch
from easerve.activity.histories import Histories
from easerve.arrays import Array
from easerve.kernels import kernel
from easerve.scoring.scorer import Matrix, Scores

WIDE = 0.7  # weights read for each column of S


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
        return len(self.values) / max(1, len(self.items)) * 1.2e-5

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
            scratch.zeros("sums", len(self.items), np.float32),
            scratch.zeros("marks", len(self.items), np.uint8),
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
        own_slots, scales = np.zeros(len(own), np.uint32), np.zeros(len(own), np.float32)
        for j, column in enumerate(own):
            if column >= 0:
                own_slots[j], scales[j] = slots[column], column_scale[column]
        found = np.zeros(len(own) + 1, np.float32)  # slot 0 takes what is not wanted
        for i, source in enumerate(sources[user]):
            if source < 0 or places[source] < 0:
                continue
            row, out = places[source], blocks[i, offsets[user] : offsets[user + 1]]
            span = slice(row_offsets[row], row_offsets[row + 1])
            row_columns, row_values, found[:] = columns[span], values[span], 0
            for k in range(len(row_columns)):
                found[np.uint32(slots[np.uint32(row_columns[k])])] = row_values[k]
            for j in range(len(out)):
                out[j] = row_scale[row] * found[own_slots[j]] * scales[j]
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
    sums: Array,
    marks: Array,
) -> tuple[Array, Array, Array]:
    reaches = np.zeros(len(offsets) - 1, np.int64)  # the most columns that each history can touch
    for user in range(len(reaches)):
        for k in range(offsets[user], offsets[user + 1]):
            row = places[items[k]]
            if row >= 0 and weights[k] != 0:
                reaches[user] += row_offsets[row + 1] - row_offsets[row]
    room = 1 + np.minimum(reaches, len(column_items)).sum()
    score_offsets, count = np.zeros(len(offsets), np.int64), np.uint64(0)
    scores, scored = np.empty(room, np.float32), np.empty(room, np.int32)
    for user in range(len(reaches)):
        # Noting each column as it is touched costs more than one look at all, if many are.
        first, is_wide = count, reaches[user] > WIDE * len(column_items)
        for k in range(offsets[user], offsets[user + 1]):
            row = places[items[k]]
            if row < 0 or weights[k] == 0:
                continue
            factor = weights[k] * row_scale[row]
            own = slice(row_offsets[row], row_offsets[row + 1])
            row_columns, row_values = columns[own], values[own]
            if is_wide:
                for entry in range(len(row_columns)):
                    sums[np.uint32(row_columns[entry])] += factor * row_values[entry]
                continue
            for entry in range(len(row_columns)):  # without a branch, which would often guess wrong
                column = np.uint32(row_columns[entry])
                scored[count] = column
                count += np.uint64(marks[column] == 0)
                marks[column] = 1
                sums[column] += factor * row_values[entry]
        for place in range(len(column_items) if is_wide else 0):
            scored[count] = place
            count += np.uint64(sums[place] != 0)
        own_scores, own_scored = scores[first:count], scored[first:count]
        for k in range(len(own_scored)):
            column = np.uint32(own_scored[k])
            own_scores[k], own_scored[k] = sums[column] * column_scale[column], column_items[column]
            sums[column] = marks[column] = 0
        score_offsets[user + 1] = count
    return score_offsets, scores[:count], scored[:count]
