"""Invert a symmetric positive definite matrix in place, by a blocked Cholesky sweep.

For each panel of rows R with pivot block UᵀU (Cholesky), and W = U⁻ᵀR:

    the rest −= WᵀW        R = U⁻¹W        the pivot = −U⁻¹U⁻ᵀ

After the last panel the matrix holds minus its inverse. That is n³ flops, as for LAPACK's potrf
and potri, but in one pass in which nearly all are matrix products on independent tiles. Each tile
is one single-threaded BLAS call: threaded OpenBLAS crashes in `syrk` from about 26,000 rows.
"""

import numpy as np

from easerve.arrays import Array, spans
from easerve.errors import FitError
from easerve.machine import cores
from easerve.threads import run_all
from trainer.progress import SILENT, Progress
from trainer.solvers import blas

PANEL = 640
TILE = 2560


def negated_inverse(matrix: Array, progress: Progress = SILENT) -> None:
    """Reads the upper triangle, and leaves both triangles of −matrix⁻¹."""
    size = len(matrix)
    height = min(PANEL, 64 * max(1, round(size / 768)))
    tile = min(TILE, max(512, -(-size // (2 * cores()))))
    buffer = np.empty((min(height, size), size), np.float32)
    for panel in spans(size, height):
        _sweep(matrix, panel, buffer[: panel.stop - panel.start], tile)
        progress.advance(panel.stop / size)
    mirror(matrix)


def last_rows_of_inverse(matrix: Array, count: int) -> Array:
    """Of a small matrix, given as its lower triangle. These take half the flops of all rows."""
    _factor(matrix)
    rows = np.eye(count, len(matrix), len(matrix) - count, np.float32)
    blas.divide_by_lower(matrix[-count:, -count:], rows[:, -count:], transposed=True)
    blas.divide_by_lower(matrix, rows, transposed=False)
    return rows


def mirror(matrix: Array) -> None:
    """Copy the upper triangle over the lower."""

    def fill(rows: slice) -> None:
        for columns in spans(rows.start, 256):
            matrix[rows, columns] = matrix[columns, rows].T
        corner = matrix[rows, rows]
        np.copyto(corner, corner.T.copy(), where=np.tri(len(corner), dtype=bool))

    run_all(fill, spans(len(matrix), 256))


def _sweep(matrix: Array, panel: slice, swept: Array, tile: int) -> None:
    factor = _inverse_factor(matrix[panel, panel])
    tiles = _even_spans(0, panel.start, tile) + _even_spans(panel.stop, len(matrix), tile)

    def sweep_panel(part: slice) -> None:
        stored = matrix[part, panel].T if part.start < panel.start else matrix[panel, part]
        _copy(stored, swept[:, part])
        blas.multiply_by_upper(factor, swept[:, part], transposed=True)
        finished = swept[:, part].copy()
        blas.multiply_by_upper(factor, finished, transposed=False)
        _copy(finished, stored)

    def update(pair: tuple[slice, slice]) -> None:
        rows, columns = pair
        if rows == columns:
            blas.subtract_square(matrix[rows, rows], swept[:, rows])
        else:
            blas.subtract_product(matrix[rows, columns], swept[:, rows], swept[:, columns])

    run_all(sweep_panel, tiles)
    pairs = [(a, b) for place, a in enumerate(tiles) for b in tiles[place:]]
    # Largest first, so that the cores finish together.
    pairs.sort(key=lambda p: -_width(p[0]) * _width(p[1]) / (2 if p[0] == p[1] else 1))
    run_all(update, pairs)
    matrix[panel, panel] = -factor @ factor.T


def _inverse_factor(pivot: Array) -> Array:
    """U⁻¹, where UᵀU is the pivot."""
    lower, inverse = pivot.T.copy(), np.eye(len(pivot), dtype=np.float32)
    _factor(lower)
    blas.divide_by_lower(lower, inverse, transposed=True)
    return inverse


def _factor(matrix: Array) -> None:
    if not blas.factor_lower(matrix):
        raise FitError("The problem is too ill-conditioned for single precision. Raise l2.")


def _copy(source: Array, target: Array) -> None:
    for columns in spans(source.shape[1], 128):  # in pieces, so a transpose stays in the cache
        target[:, columns] = source[:, columns]


def _even_spans(start: int, stop: int, widest: int) -> list[slice]:
    count = -(-(stop - start) // widest)
    return [
        slice(start + (stop - start) * k // count, start + (stop - start) * (k + 1) // count)
        for k in range(count)
    ]


def _width(part: slice) -> int:
    return part.stop - part.start
