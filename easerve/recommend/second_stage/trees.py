"""Boosted trees as plain arrays.

No branch is followed. Each test that a candidate fails rules out the leaves to its left, and the
first leaf that remains is the candidate's (QuickScorer: Lucchese et al., 2015). So one test runs
over many candidates in a vectorised loop.
"""

from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from easerve.arrays import Array, Frozen
from easerve.kernels import kernel

MOST_LEAVES = 32
_AT_ONCE = 256  # candidates, so that their features stay in the nearest cache


@dataclass(frozen=True)
class Trees(Frozen):
    offsets: Array  # where each tree's tests start
    features: Array  # a test is passed by feature <= threshold
    thresholds: Array  # float32
    remaining: Array  # uint32: a bit for each leaf that a failure leaves possible
    leaves: Array  # float32: each tree's values, from left to right

    def predict(self, features: Array) -> Array:
        """The sum of the leaves, from a row for each feature and a column for each candidate."""
        tests = self.features, self.thresholds, self.remaining
        return _predict(self.offsets, *tests, self.leaves, features)


@kernel
def _predict(
    offsets: Array,
    features: Array,
    thresholds: Array,
    remaining: Array,
    leaves: Array,
    table: Array,
) -> Array:
    every = np.uint32(0xFFFFFFFF)
    sums, possible = np.zeros(table.shape[1], np.float32), np.empty(_AT_ONCE, np.uint32)
    values = np.zeros((len(table), _AT_ONCE), np.float32)
    for start in range(0, len(sums), _AT_ONCE):
        out = sums[start : start + _AT_ONCE]
        width = (len(out) + 31) // 32 * 32  # whole vectors, so that no loop ends one by one
        for row in range(len(table)):
            for j in range(len(out)):
                values[row, j] = table[row, start + j]
        for tree in range(len(leaves)):
            for j in range(width):
                possible[j] = every
            last = offsets[tree + 1] - 1
            for a in range(offsets[tree], last + 1, 3):  # three at once. A repeat does no harm.
                b, c = min(a + 1, last), min(a + 2, last)
                fa, fb, fc = np.uint32(features[a]), np.uint32(features[b]), np.uint32(features[c])
                ta, tb, tc = thresholds[a], thresholds[b], thresholds[c]
                ra, rb, rc = remaining[a], remaining[b], remaining[c]
                for j in range(width):
                    possible[j] &= (
                        (every if values[fa, j] <= ta else ra)
                        & (every if values[fb, j] <= tb else rb)
                        & (every if values[fc, j] <= tc else rc)
                    )
            for j in range(len(out)):
                out[j] += leaves[tree, trailing_zeros(possible[j])]
    return sums
