"""S as a dense matrix. Rows are history items and columns are candidates."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from easerve.activity.histories import Histories
from easerve.arrays import Array
from easerve.kernels import kernel
from easerve.scoring.scorer import Matrix, Scores


@dataclass(frozen=True)
class Dense(Matrix):
    """S = diag(row_scale) · matrix · diag(column_scale), among the items that have weights."""

    layout: ClassVar[str] = "dense"

    matrix: Array  # float32 or int16, square
    items: Array  # int32: the item of each row and column
    places: Array  # int32: the row of each catalogue item, or -1
    row_scale: Array
    column_scale: Array

    @property
    def batch(self) -> int:
        return max(1, 2**19 // max(1, len(self.items)))

    @property
    def row_cost(self) -> float:
        return len(self.items) * self.matrix.itemsize / 8e6

    def score(self, histories: Histories) -> Scores:
        values = np.zeros((len(histories), len(self.items)), np.float32)
        offsets = np.empty(len(histories) + 1, np.int64)
        _score_dense(
            self.matrix,
            self.places,
            self.row_scale,
            self.column_scale,
            histories.offsets,
            histories.items,
            histories.weights,
            values,
            offsets,
        )
        return Scores(offsets, values.ravel(), self.items, True)

    def blocks(self, sources: Array, offsets: Array, targets: Array) -> Array:
        scales = self.row_scale, self.column_scale
        return _blocks(self.matrix, self.places, *scales, sources, offsets, targets)


@kernel
def _blocks(
    matrix: Array,
    places: Array,
    row_scale: Array,
    column_scale: Array,
    sources: Array,
    offsets: Array,
    targets: Array,
) -> Array:
    blocks = np.zeros((sources.shape[1], len(targets)), np.float32)
    columns, scales = np.zeros(len(targets), np.uint32), np.zeros(len(targets), np.float32)
    for j in range(len(targets)):
        if places[targets[j]] >= 0:
            columns[j], scales[j] = places[targets[j]], column_scale[places[targets[j]]]
    for user in range(len(sources)):
        own = slice(offsets[user], offsets[user + 1])
        own_columns, own_scales = columns[own], scales[own]
        for i, source in enumerate(sources[user]):
            if source >= 0 and places[source] >= 0:
                row, scale, out = matrix[places[source]], row_scale[places[source]], blocks[i, own]
                for j in range(len(out)):
                    out[j] = scale * row[own_columns[j]] * own_scales[j]
    return blocks


@kernel
def add_rows(matrix: Array, rows: Array, weights: Array, out: Array) -> None:
    """out += weights · matrix[rows]. Reading six rows at once hides memory's latency."""
    whole = len(rows) - len(rows) % 6
    for k in range(0, whole, 6):
        a, b, c = matrix[rows[k]], matrix[rows[k + 1]], matrix[rows[k + 2]]
        d, e, f = matrix[rows[k + 3]], matrix[rows[k + 4]], matrix[rows[k + 5]]
        wa, wb, wc, wd, we, wf = weights[k : k + 6]
        for j in range(len(out)):
            out[j] += wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j] + we * e[j] + wf * f[j]
    for k in range(whole, len(rows)):
        a, wa = matrix[rows[k]], weights[k]
        for j in range(len(out)):
            out[j] += wa * a[j]


@kernel
def _score_dense(
    matrix: Array,
    places: Array,
    row_scale: Array,
    column_scale: Array,
    offsets: Array,
    items: Array,
    weights: Array,
    values: Array,
    value_offsets: Array,
) -> None:
    rows = np.empty(len(items), np.int32)
    factors = np.empty(len(items), np.float32)
    value_offsets[0] = 0
    for user in range(len(values)):
        count = 0
        for k in range(offsets[user], offsets[user + 1]):
            row = places[items[k]]
            if row >= 0 and weights[k] != 0:
                rows[count], factors[count] = row, weights[k] * row_scale[row]
                count += 1
        out = values[user]
        add_rows(matrix, rows[:count], factors[:count], out)
        for j in range(len(out)):
            out[j] *= column_scale[j]
        value_offsets[user + 1] = value_offsets[user] + len(out)
