"""The Gram matrix ZᵀZ of sparse rows, built straight into a dense array."""

import numpy as np
from scipy import sparse

from easerve.compiled import Array, kernel, run_all, spans


def gram(rows: sparse.csr_array) -> Array:
    """The upper triangle of ZᵀZ as float32, and zeros below it. Indices must be sorted."""
    columns = rows.tocsc()
    size = rows.shape[1]
    matrix = np.zeros((size, size), np.float32)
    run_all(
        lambda part: _fill(*arrays_of(rows), *arrays_of(columns), part.start, part.stop, matrix),
        spans(size, 256),
    )
    return matrix


def arrays_of(matrix: sparse.csr_array | sparse.csc_array) -> tuple[Array, Array, Array]:
    """A compressed matrix as a kernel takes it: offsets, indices and values."""
    return matrix.indptr, matrix.indices, matrix.data


@kernel
def _fill(
    row_offsets: Array,
    row_items: Array,
    row_values: Array,
    item_offsets: Array,
    item_rows: Array,
    item_values: Array,
    first: int,
    stop: int,
    matrix: Array,
) -> None:
    # Sums of many small weights would drift in float32, so each row is added up in float64.
    sums = np.zeros(len(matrix), np.float64)
    for i in range(first, stop):
        for entry in range(item_offsets[i], item_offsets[i + 1]):
            row, value = item_rows[entry], item_values[entry]
            k = np.uint64(row_offsets[row + 1] - 1)  # unsigned indices skip numba's wrap-around
            while row_items[k] > i:
                sums[np.uint32(row_items[k])] += value * row_values[k]
                k -= np.uint64(1)
            sums[i] += value * value
        tail, out = sums[i:], matrix[i, i:]
        for j in range(len(tail)):
            out[j], tail[j] = tail[j], 0
