"""The Gram matrix ZᵀZ of sparse rows, built straight into a dense array."""

import numpy as np
from scipy import sparse

from easerve.arrays import Array, spans
from easerve.kernels import kernel
from easerve.threads import run_all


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


def from_rows(indices: Array, values: Array) -> sparse.csr_array:
    """A square matrix from rows of equal length, padded with zeros. It takes their memory over."""
    size, width = values.shape
    offsets = np.arange(size + 1, dtype=np.int32 if values.size < 2**31 else np.int64) * width
    matrix = sparse.csr_array((values.ravel(), indices.ravel(), offsets), shape=(size, size))
    matrix.eliminate_zeros()
    return matrix


@kernel
def block_gram(
    offsets: Array, rows: Array, values: Array, items: Array, ridge: Array, latest: Array
) -> Array:
    """The lower triangle of ZᵀZ + Λ among a few items, from Z's columns alone.

    Each row's entries in the block are chained together. `latest` holds the end of each row's
    chain, and is left zeroed.
    """
    count = 1
    for item in items:
        count += offsets[item + 1] - offsets[item]
    before, owners = np.empty(count, np.uint32), np.empty(count, np.uint32)
    entries = np.empty(count, np.float32)
    matrix = np.zeros((len(items), len(items)), np.float32)
    count = 1
    for place, item in enumerate(items):
        out, square = matrix[place], np.float64(ridge[item])
        for k in range(offsets[item], offsets[item + 1]):
            link, value = np.uint32(latest[rows[k]]), values[k]
            before[count], owners[count], entries[count] = link, place, value
            latest[rows[k]] = count
            count += 1
            square += value * value
            while link:
                out[owners[link]] += value * entries[link]
                link = before[link]
        out[place] = square
    for item in items:
        for k in range(offsets[item], offsets[item + 1]):
            latest[rows[k]] = 0
    return matrix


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
