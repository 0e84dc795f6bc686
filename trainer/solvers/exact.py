"""The exact solver: P = (ZᵀZ + Λ)⁻¹ as one dense float32 matrix, for Z of m rows and n items.

With fewer rows than items the small side is inverted instead (Woodbury):

    P = Λ⁻¹ − Yᵀ (I + Z Λ⁻¹ Zᵀ)⁻¹ Y        Y = Z Λ⁻¹
"""

from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from scipy.linalg.blas import saxpy
from threadpoolctl import threadpool_limits

from easerve.arrays import Array, places_of, spans
from easerve.errors import FitError
from easerve.kernels import kernel
from easerve.scoring.dense import Dense, add_rows
from easerve.threads import in_threads, run_all
from trainer.progress import SILENT, Progress
from trainer.solvers.gram import arrays_of, gram
from trainer.solvers.inverse import mirror, negated_inverse
from trainer.solvers.regression import Regression, Rows, Solution
from trainer.solvers.tail import cheapest_tail

CHECKED_COLUMNS = 8
LARGEST_ERROR = 0.02
TAIL_FROM = 6000  # items. A smaller inverse is over too soon for a search for a tail to pay.
DUAL_BELOW = 0.9  # rows for each item; nearer to 1, the dual form's extra products outweigh it


class Exact:
    """With `reuse`, Gram matrices are kept for the next trial, at 4n² bytes each."""

    def __init__(self, progress: Progress = SILENT, reuse: bool = False) -> None:
        self._progress = progress
        self._grams: WeakKeyDictionary[Rows, Array] | None = WeakKeyDictionary() if reuse else None

    def __call__(self, regression: Regression) -> Solution:
        with threadpool_limits(1, "blas"):
            matrix = self._negated_precision(regression)
            _check(matrix, regression)
        diagonal = -matrix.diagonal()
        np.fill_diagonal(matrix, 0)
        places = places_of(regression.items, regression.item_count)
        ones = np.ones(len(matrix), np.float32)
        return Solution(Dense(matrix, regression.items, places, ones, ones), diagonal)

    def _negated_precision(self, regression: Regression) -> Array:
        """−P, by the cheapest of three routes."""
        rows, ridge = regression.rows, regression.ridge
        row_count, size = rows.shape
        is_dual = row_count < DUAL_BELOW * size
        tail = None
        if min(rows.shape) >= TAIL_FROM:
            tail = cheapest_tail(rows, ridge, (row_count if is_dual else size) ** 3)
        if is_dual and not tail:
            return _dual(rows, ridge, self._progress)
        matrix = self._gram(regression)
        matrix[np.diag_indices_from(matrix)] += ridge
        (tail.negated_inverse if tail else negated_inverse)(matrix, self._progress)
        return matrix

    def _gram(self, regression: Regression) -> Array:
        if self._grams is None:
            return gram(regression.rows)
        total = np.zeros((len(regression.items),) * 2, np.float32)
        for part, weight in regression.parts.items():
            if part not in self._grams:
                self._grams[part] = gram(part.matrix)
            saxpy(self._grams[part].ravel(), total.ravel(), a=weight)
        return total


def _dual(rows: sparse.csr_array, ridge: Array, progress: Progress) -> Array:
    def columns_times(factors: Array) -> sparse.csr_array:
        columns = rows.T.tocsr()
        columns.data *= np.repeat(factors.astype(np.float32), np.diff(columns.indptr))
        return columns

    small = gram(columns_times(ridge**-0.5))
    small[np.diag_indices_from(small)] += 1
    negated_inverse(small, progress)

    columns = columns_times(1 / ridge)
    size = len(ridge)
    matrix = np.empty((size, size), np.float32)

    def fill(panel: slice) -> None:
        half = np.zeros((panel.stop - panel.start, len(small)), np.float32)
        _multiply(*arrays_of(columns), panel.start, small, half)
        half = np.negative(half.T, order="C")
        block = np.zeros((panel.stop, half.shape[1]), np.float32)
        _multiply(*arrays_of(columns), 0, half, block)
        matrix[: panel.stop, panel] = block

    run_all(fill, spans(size, 128))
    matrix[np.diag_indices(size)] -= 1 / ridge
    mirror(matrix)
    return matrix


@kernel
def _multiply(
    offsets: Array, indices: Array, values: Array, first: int, dense: Array, out: Array
) -> None:
    """out += (sparse rows from `first` on) · dense"""
    for k in range(len(out)):
        start, stop = offsets[first + k], offsets[first + k + 1]
        add_rows(dense, indices[start:stop], values[start:stop], out[k])


def _check(matrix: Array, regression: Regression) -> None:
    """Estimate the relative error of a few columns of P: it is P times their residual."""
    size = len(matrix)
    picked = np.linspace(0, size - 1, CHECKED_COLUMNS).astype(int)
    columns = -matrix[picked].T.astype(np.float64)

    def product(part: slice) -> Array:
        rows = regression.rows[part]
        return rows.T @ (rows @ columns)

    parts = spans(regression.rows.shape[0], 2**14)
    residual = sum(in_threads(product, parts), regression.ridge[:, None] * columns)
    residual[picked, np.arange(len(picked))] -= 1
    error = np.abs(residual.T.astype(np.float32) @ matrix).max(1) / np.abs(columns).max(0)
    if not error.max() < LARGEST_ERROR:
        raise FitError("Single precision cannot solve this problem accurately. Raise l2.")
