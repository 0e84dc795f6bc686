"""ZᵀZ times vectors, for sparse rows Z, without forming ZᵀZ."""

import numpy as np

from easerve.arrays import Array
from easerve.kernels import kernel

WIDTH = 64  # vectors at once. As a constant, it lets the compiler keep a row's sums in registers.


@kernel
def add_gram_product(offsets: Array, items: Array, values: Array, block: Array, out: Array) -> None:
    """out += ZᵀZ · block, for a block of `WIDTH` columns"""
    total = np.empty(WIDTH, np.float32)
    for row in range(len(offsets) - 1):
        for c in range(WIDTH):
            total[c] = 0
        for k in range(offsets[row], offsets[row + 1]):
            item, value = np.uint32(items[k]), values[k]
            for c in range(WIDTH):
                total[c] += value * block[item, c]
        for k in range(offsets[row], offsets[row + 1]):
            item, value = np.uint32(items[k]), values[k]
            for c in range(WIDTH):
                out[item, c] += value * total[c]


@kernel
def add_gram_vector(offsets: Array, items: Array, values: Array, vector: Array, out: Array) -> None:
    """out += ZᵀZ · vector"""
    for row in range(len(offsets) - 1):
        own = slice(offsets[row], offsets[row + 1])
        row_items, row_values, total = items[own], values[own], np.float32(0)
        for k in range(len(row_items)):
            total += row_values[k] * vector[np.uint32(row_items[k])]
        for k in range(len(row_items)):
            out[np.uint32(row_items[k])] += row_values[k] * total
