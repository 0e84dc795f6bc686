"""Each item's strongest neighbours by cosine in ZᵀZ + Λ, found row by row without holding ZᵀZ."""

import numpy as np
from scipy import sparse

from easerve.arrays import Array, spans
from easerve.kernels import kernel
from easerve.threads import run_all
from trainer.solvers.gram import arrays_of, from_rows

PAIRS_AN_ENTRY = 100


def affordable_window(rows: sparse.csr_array) -> int:
    """How much of a row to read for each of its items, so that the search stays linear.

    A tag on half the catalogue, or a bot that touched all of it, would otherwise make it quadratic.
    """
    lengths, window = np.diff(rows.indptr).astype(np.int64), rows.shape[1]
    while (lengths * np.minimum(lengths, window)).sum() > max(2e8, PAIRS_AN_ENTRY * rows.nnz):
        window //= 2
    return window


def nearest(
    rows: sparse.csr_array, columns: sparse.csc_array, ridge: Array | float, count: int, window: int
) -> sparse.csr_array:
    """Row i holds the cosines of item i's neighbours."""
    size = rows.shape[1]
    count = min(count, size)
    squares = columns.power(2).sum(0)
    scales = (np.maximum(squares + ridge, 1e-30) ** -0.5).astype(np.float32)
    items, cosines = np.zeros((size, count), np.int32), np.zeros((size, count), np.float32)
    run_all(
        lambda part: _search(
            *arrays_of(rows),
            *arrays_of(columns),
            scales,
            window,
            part.start,
            items[part],
            cosines[part],
        ),
        spans(size, max(256, size // 200)),
    )
    return from_rows(items, cosines)


@kernel
def offer(strengths: Array, keys: Array, strength: float, key: int) -> None:
    """Replace the weakest of a full min-heap, which stands at 0. Start from all zeros."""
    place, size = 0, len(strengths)
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and strengths[child + 1] < strengths[child]:
            child += 1
        if strengths[child] >= strength:
            break
        strengths[place], keys[place] = strengths[child], keys[child]
        place = child
    strengths[place], keys[place] = strength, key


@kernel
def _search(
    row_offsets: Array,
    row_items: Array,
    row_values: Array,
    item_offsets: Array,
    item_rows: Array,
    item_values: Array,
    scales: Array,
    window: int,
    first: int,
    items: Array,
    cosines: Array,
) -> None:
    sums, touched = np.zeros(len(scales), np.float32), np.empty(len(scales) + 1, np.int32)
    for place in range(len(items)):
        item, count = first + place, 0
        for entry in range(item_offsets[item], item_offsets[item + 1]):
            row, value = item_rows[entry], item_values[entry]
            own = slice(row_offsets[row], row_offsets[row + 1])
            others, other_values = row_items[own], row_values[own]
            if len(others) > window:  # those next to it, which are about as popular
                start = int(np.searchsorted(others, item)) - window // 2
                start = min(max(start, 0), len(others) - window)
                others = others[start : start + window]
                other_values = other_values[start : start + window]
            for k in range(len(others)):
                other = np.uint32(others[k])
                touched[count] = other
                count += sums[other] == 0
                sums[other] += max(value * other_values[k], np.float32(1e-30))
        best, best_items = cosines[place], items[place]
        for other in touched[:count]:
            cosine = sums[other] * scales[other] * scales[item]
            sums[other] = 0
            if cosine > best[0] and other != item:
                offer(best, best_items, cosine, other)
