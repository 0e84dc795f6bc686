"""What follows what: F_ij = Σ 1/steps over users who liked j soon after i, over 2·d_i + 50.

Equal times are one step, so the order of the lines in a basket means nothing.
"""

import numpy as np
from scipy import sparse

from easerve.activity.histories import Histories
from easerve.arrays import Array, spans
from easerve.kernels import kernel
from easerve.threads import run_all
from trainer.solvers.gram import from_rows
from trainer.solvers.neighbours import offer

MOST_STEPS = 5
MOST_ENTRIES = 200  # looked at after each like, so that huge baskets stay linear
MOST_WEIGHTS = 20_000_000


def what_follows(likes: Histories, places: Array, size: int) -> sparse.csr_array:
    columns, count = places[likes.items], len(likes.items)
    ends = np.ones(count, bool)  # of a step
    ends[:-1] = likes.times[1:] != likes.times[:-1]
    last = np.zeros(count, bool)  # of a history
    last[likes.offsets[1:][likes.lengths > 0] - 1] = True
    ends |= last
    step_ends = np.flatnonzero(ends).astype(np.int32)
    step_end = np.repeat(step_ends, np.diff(step_ends, prepend=-1))
    offsets = np.arange(count + 1, dtype=np.int32)
    by_item = sparse.csr_array((ends, columns, offsets), shape=(count, size)).tocsc()

    kept = min(size, int(np.clip(MOST_WEIGHTS / size, 10, 200)))
    items, weights = np.zeros((size, kept), np.int32), np.zeros((size, kept), np.float32)
    run_all(
        lambda part: _count(
            by_item.indptr[part.start : part.stop + 1],
            by_item.indices,
            columns,
            step_end,
            last,
            np.zeros(size, np.float32),
            items[part],
            weights[part],
        ),
        spans(size, max(256, size // 200)),
    )
    return from_rows(items, weights)


@kernel
def _count(
    offsets: Array,
    entries: Array,
    columns: Array,
    step_end: Array,
    last: Array,
    sums: Array,
    items: Array,
    weights: Array,
) -> None:
    touched = np.empty(len(sums) + 1, np.int32)
    for row in range(len(items)):
        count = 0
        for entry in entries[offsets[row] : offsets[row + 1]]:
            k, steps = step_end[entry], 0
            for _ in range(MOST_ENTRIES):
                steps += step_end[k] == k
                if last[k] or steps > MOST_STEPS:
                    break
                k += 1
                touched[count] = columns[k]
                count += sums[columns[k]] == 0
                sums[columns[k]] += 1 / steps
        scale = 1 / (2 * (offsets[row + 1] - offsets[row]) + 50)
        for other in touched[:count]:
            if sums[other] * scale > weights[row, 0]:
                offer(weights[row], items[row], sums[other] * scale, other)
            sums[other] = 0
