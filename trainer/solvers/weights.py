"""What can be done to a solver's weights without solving again."""

from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse

from easerve.arrays import Array, places_of, spans
from easerve.kernels import kernel
from easerve.scoring.dense import Dense
from easerve.scoring.scorer import Scorer
from easerve.scoring.sparse import Sparse
from easerve.threads import in_threads, run_all
from trainer.solvers.regression import Weights

W = TypeVar("W", bound=Weights)
INT16_FROM = 4096  # items. Below it, S is small enough for float32 to cost little.
_LARGEST_CODE = 32767


def scaled(weights: W, columns: Array | float, rows: Array | float = 1) -> W:
    return replace(
        weights,
        row_scale=(weights.row_scale * rows).astype(np.float32),
        column_scale=(weights.column_scale * columns).astype(np.float32),
    )


def added(first: Weights, second: Weights, overwrite: bool) -> Weights:
    """The sum of two solutions over the same items. `overwrite` spares a third dense matrix."""
    if isinstance(first, Sparse):
        matrix = _as_csr(first) + _as_csr(cast(Sparse, second))
        return sparse_weights(matrix, first.items, len(first.places))
    thin: Any = _as_csr(second) if isinstance(second, Sparse) else None
    total = _writable(first.matrix) if overwrite else np.empty_like(first.matrix)

    def add(rows: slice) -> None:
        more = _values(second, rows) if isinstance(second, Dense) else thin[rows].toarray()
        total[rows] = _values(first, rows) + more

    run_all(add, spans(len(total), 64))
    ones = np.ones(len(total), np.float32)
    return replace(first, matrix=total, row_scale=ones, column_scale=ones)


def add_outer_product(weights: Dense, vector: Array) -> None:
    """matrix += vector · vectorᵀ, off the diagonal"""
    matrix = _writable(weights.matrix)

    def add(rows: slice) -> None:
        matrix[rows] += np.outer(vector[rows], vector)

    run_all(add, spans(len(matrix), 32))
    np.fill_diagonal(matrix, 0)


def sparse_weights(matrix: sparse.csr_array, items: Array, item_count: int) -> Sparse:
    ones = np.ones(len(items), np.float32)
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
    return Sparse(*arrays, matrix.data, items, places_of(items, item_count), ones, ones)


def compacted(scorer: Scorer) -> Scorer:
    """The form to store. A large dense matrix becomes int16, written over its own float32 rows."""
    is_large = isinstance(scorer, Dense) and len(scorer.items) >= INT16_FROM
    return quantised(cast(Dense, scorer)) if is_large else scorer


def quantised(weights: Dense) -> Dense:
    """Columns get a scale too, or the small weights into rare items would round to 0."""
    matrix = _writable(weights.matrix)
    size = len(matrix)
    parts = spans(size, 32)
    column_peaks = np.full(size, np.finfo(np.float32).tiny)
    for peaks in in_threads(lambda rows: _peaks(matrix[rows]), spans(size, 512)):
        np.maximum(column_peaks, peaks, out=column_peaks)
    steps = np.empty(size, np.float32)
    codes = matrix.reshape(-1).view(np.int16)[: size * size].reshape(size, size)
    rounded = in_threads(lambda rows: _round(matrix[rows], 1 / column_peaks, steps[rows]), parts)
    for rows, part in zip(parts, rounded, strict=True):
        codes[rows] = part  # only ever over rows that have been read
    return replace(
        weights,
        matrix=codes,
        row_scale=weights.row_scale * steps,
        column_scale=weights.column_scale * column_peaks,
    )


@kernel
def _peaks(rows: Array) -> Array:
    peaks = np.zeros(rows.shape[1], np.float32)
    for row in rows:
        for j in range(len(row)):
            peaks[j] = abs(row[j]) if abs(row[j]) > peaks[j] else peaks[j]
    return peaks


@kernel
def _round(rows: Array, column_factors: Array, steps: Array) -> Array:
    codes = np.empty(rows.shape, np.int16)
    for i in range(len(rows)):
        row, peak = rows[i], np.float32(1e-30)
        for j in range(len(row)):
            peak = max(peak, abs(row[j] * column_factors[j]))
        steps[i] = peak / _LARGEST_CODE
        factor = np.float32(_LARGEST_CODE) / peak
        for j in range(len(row)):
            codes[i, j] = np.int32(np.rint(row[j] * column_factors[j] * factor))
    return codes


def _as_csr(weights: Sparse) -> sparse.csr_array:
    values = weights.values * weights.column_scale[weights.columns]
    values *= np.repeat(weights.row_scale, np.diff(weights.offsets))
    offsets = weights.offsets.astype(weights.columns.dtype if len(values) < 2**31 else np.int64)
    return sparse.csr_array((values, weights.columns, offsets), shape=(len(weights.items),) * 2)


def _values(weights: Dense, rows: slice) -> Array:
    return weights.row_scale[rows, None] * weights.matrix[rows] * weights.column_scale


def _writable(matrix: Array) -> Array:
    view = matrix.view()
    view.flags.writeable = True
    return view
