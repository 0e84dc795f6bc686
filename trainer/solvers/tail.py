"""Sweep the long tail in one step, without the n³ flops that dense panels would spend on it.

With the popular items first, M = ZᵀZ + Λ = [[H, Bᵀ], [B, A]]. Rare items seldom meet, so A is
sparse and close to its diagonal, and conjugate gradients solves it to single precision in a few
products with Z. That gives what sweeping the tail's panels would (see `inverse`):

    [[H − BᵀA⁻¹B, (A⁻¹B)ᵀ], [·, −A⁻¹]]

and only the head's panels are left, at n² flops an item.
"""

import numpy as np
from scipy import sparse

from easerve.arrays import Array, spans
from easerve.kernels import kernel
from easerve.scoring.gram_product import WIDTH, add_gram_product
from easerve.threads import in_threads, run_all
from trainer.progress import SILENT, Progress
from trainer.solvers import blas
from trainer.solvers.gram import arrays_of

TOLERANCE = 5e-6  # of the residual's norm, relative to the right-hand side's
MOST_STEPS = 200
SPARSE_FLOPS = 35  # the dense flops that fit in the time of one stored entry times one column
WORTHWHILE = 0.8  # of the dense cost


class Tail:
    """The items from `start` on."""

    def __init__(self, rows: sparse.csr_array, ridge: Array, start: int) -> None:
        self.start = start
        rows = rows[:, start:]
        squares = rows.power(2)
        shared = np.diff(rows.indptr) > 1  # any other row only adds to the diagonal
        self._rows = rows[shared]
        self._ridge = (ridge[start:] + squares[~shared].sum(0)).astype(np.float32)
        self._inverse_diagonal = (1 / (ridge[start:] + squares.sum(0))).astype(np.float32)

    @property
    def step_flops(self) -> float:
        """One step of conjugate gradients for one column, in dense flops."""
        return SPARSE_FLOPS * (self._rows.nnz + 3 * len(self._ridge))

    def solve(self, targets: Array, most_steps: int = MOST_STEPS) -> tuple[Array, int]:
        """A⁻¹·targets, and the steps that it took."""
        padded = np.zeros((len(targets), WIDTH), np.float32)
        padded[:, : targets.shape[1]] = targets
        solution = np.zeros_like(padded)
        steps = _conjugate_gradients(
            *arrays_of(self._rows),
            self._ridge,
            self._inverse_diagonal,
            padded,
            solution,
            most_steps,
        )
        return solution[:, : targets.shape[1]], steps

    def unit_columns(self, columns: Array) -> Array:
        targets = np.zeros((len(self._ridge), len(columns)), np.float32)
        targets[columns, np.arange(len(columns))] = 1
        return targets

    def sweep(self, matrix: Array, progress: Progress = SILENT) -> None:
        """In the upper triangle of M. The lower one is scratch."""
        head, tail = slice(0, self.start), slice(self.start, len(matrix))
        tail_size = len(matrix) - self.start

        def solve_links(part: slice) -> None:
            matrix[tail, part] = self.solve(matrix[part, tail].T)[0]

        def reduce_head(part: slice) -> None:
            rest = slice(part.start, self.start)
            links = np.ascontiguousarray(matrix[part, tail].T)
            blas.subtract_product(matrix[part, rest], links, matrix[tail, rest])
            for rows in spans(tail_size, 128):
                matrix[part, tail][:, rows] = matrix[tail, part][rows].T

        def invert(part: slice) -> None:
            solution = self.solve(self.unit_columns(np.arange(part.start, part.stop)))[0]
            np.negative(solution[: part.stop], out=matrix[tail, tail][: part.stop, part])

        run_all(solve_links, spans(head.stop, WIDTH))
        run_all(reduce_head, spans(head.stop, 256))
        parts = spans(tail_size, WIDTH)
        for part, _ in zip(parts, in_threads(invert, parts), strict=True):
            progress.advance(part.stop / len(matrix))


def cheapest_tail(rows: sparse.csr_array, ridge: Array, dense_flops: float) -> Tail | None:
    """The tail that saves most against `dense_flops`, judged by solving a few of its columns."""
    size = len(ridge)
    entries_from = np.cumsum(np.bincount(rows.indices, minlength=size)[::-1])[::-1]
    best, least = None, WORTHWHILE * dense_flops
    for share in (1 / 2, 1 / 3, 1 / 4, 1 / 6, 1 / 10, 1 / 20, 1 / 50):
        start = int(size * share)
        head_flops = size**2 * start + (size - start) * start**2
        if head_flops + 5 * SPARSE_FLOPS * int(entries_from[start]) * size > least:
            continue  # not even at five steps
        tail = Tail(rows, ridge, start)
        affordable = min(MOST_STEPS // 2, int((least - head_flops) / (tail.step_flops * size)))
        probe = tail.unit_columns(np.linspace(0, size - start - 1, WIDTH).astype(int))
        steps = tail.solve(probe, affordable)[1]
        if steps < affordable:
            best, least = tail, head_flops + steps * tail.step_flops * size
        elif best:
            break
    return best


@kernel
def _conjugate_gradients(
    offsets: Array,
    items: Array,
    values: Array,
    ridge: Array,
    inverse_diagonal: Array,
    residual: Array,
    solution: Array,
    most_steps: int,
) -> int:
    """Preconditioned by the diagonal, for each column on its own."""
    size, tiny = len(ridge), np.float32(1e-30)
    direction, product = np.zeros_like(residual), np.zeros_like(residual)
    scratch = np.zeros((5, WIDTH), np.float32)
    norm, goal, last_norm, factor, curvature = scratch
    for step in range(most_steps):
        for i in range(size):
            for c in range(WIDTH):
                solution[i, c] += factor[c] * direction[i, c]
            for c in range(WIDTH):
                residual[i, c] -= factor[c] * product[i, c]
            scale = inverse_diagonal[i]
            for c in range(WIDTH):
                norm[c] += scale * residual[i, c] * residual[i, c]
        unsolved = 0
        for c in range(WIDTH):
            if step == 0:
                goal[c] = norm[c] * TOLERANCE**2
            unsolved += norm[c] > goal[c]
            factor[c] = norm[c] / last_norm[c] if last_norm[c] > tiny else 0
            last_norm[c], norm[c], curvature[c] = norm[c], 0, 0
        if unsolved == 0:
            return step
        for i in range(size):
            scale, weight = inverse_diagonal[i], ridge[i]
            for c in range(WIDTH):
                direction[i, c] = scale * residual[i, c] + factor[c] * direction[i, c]
            for c in range(WIDTH):
                product[i, c] = weight * direction[i, c]
        add_gram_product(offsets, items, values, direction, product)
        for i in range(size):
            for c in range(WIDTH):
                curvature[c] += direction[i, c] * product[i, c]
        for c in range(WIDTH):
            factor[c] = last_norm[c] / curvature[c] if curvature[c] > tiny else 0
    return most_steps
