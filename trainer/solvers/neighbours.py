"""Each item's strongest neighbours by cosine in ZᵀZ + Λ, found row by row without holding ZᵀZ."""

import numpy as np
from scipy import sparse

from easerve.compiled import Array, kernel, run_all, spans
from easerve.model.histories import offsets_of
from trainer.solvers.gram import arrays_of


def nearest(rows: sparse.csr_array, ridge: Array | float, count: int) -> sparse.csr_array:
    """Row i holds the cosines of item i's neighbours."""
    columns, size = rows.tocsc(), rows.shape[1]
    squares = np.bincount(rows.indices, rows.data**2, size)
    scales = (np.maximum(squares + ridge, 1e-30) ** -0.5).astype(np.float32)
    items, cosines = np.zeros((size, count), np.int32), np.zeros((size, count), np.float32)
    run_all(
        lambda part: _search(
            *arrays_of(rows), *arrays_of(columns), scales, part.start, items[part], cosines[part]
        ),
        spans(size, max(256, size // 200)),
    )
    found = cosines > 0
    offsets = offsets_of(found.sum(1)).astype(np.int32)
    return sparse.csr_array((cosines[found], items[found], offsets), shape=(size, size))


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
