"""Invert with a long tail, without the n³ flops that a dense inverse would spend on it.

With the popular items first, M = ZᵀZ + Λ = [[H, Bᵀ], [B, A]]. Rare items seldom meet, so A is
sparse and close to its diagonal, and conjugate gradients solves it to single precision in a few
products with Z. A product with B goes through Z too. So only the head is inverted densely:

    P_hh = (H − BᵀA⁻¹B)⁻¹        P_th = −A⁻¹ B P_hh        P_tt = A⁻¹ (I − B P_ht)
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from easerve.arrays import Array, spans
from easerve.kernels import kernel
from easerve.scoring.gram_product import WIDTH, Compressed, add_gram_product, aligned_zeros
from easerve.threads import in_threads
from trainer.progress import SILENT, Progress
from trainer.solvers.gram import arrays_of
from trainer.solvers.inverse import mirror, negated_inverse

TOLERANCE = 5e-6  # of the residual's norm, relative to the right-hand side's
MOST_STEPS = 200
# The dense flops that fit in the time of one stored entry times one column: in a step of conjugate
# gradients, and in a product with B, whose popular items stay in the cache.
SPARSE_FLOPS, LINK_FLOPS = 30, 8
DENSE_LINKS = 768
WORTHWHILE = 0.8  # of the dense cost


class Tail:
    """The items from `start` on."""

    def __init__(self, rows: sparse.csr_array, ridge: Array, start: int) -> None:
        self.start, self._whole = start, rows
        rows = rows[:, start:]
        squares = rows.power(2)
        shared = np.diff(rows.indptr) > 1  # any other row only adds to the diagonal
        # Rows that share an item follow each other, so that its sums are still in the cache.
        kept = np.flatnonzero(shared)
        self._rows = rows[kept[np.argsort(rows.indices[rows.indptr[kept]], kind="stable")]]
        self._ridge = (ridge[start:] + squares[~shared].sum(0)).astype(np.float32)
        self._inverse_diagonal = (1 / (ridge[start:] + squares.sum(0))).astype(np.float32)

    @property
    def step_flops(self) -> float:
        """One step of conjugate gradients for one column, in dense flops."""
        return SPARSE_FLOPS * (self._rows.nnz + 3 * len(self._ridge))

    def solve(self, targets: Array, most_steps: int = MOST_STEPS) -> tuple[Array, int]:
        """A⁻¹·targets, and the steps that it took."""
        padded, solution, direction, product = (aligned_zeros(len(targets)) for _ in range(4))
        padded[:, : targets.shape[1]] = targets
        steps = _conjugate_gradients(
            arrays_of(self._rows),
            self._ridge,
            self._inverse_diagonal,
            padded,
            solution,
            direction,
            product,
            most_steps,
        )
        return solution[:, : targets.shape[1]], steps

    def unit_columns(self, columns: Array) -> Array:
        targets = np.zeros((len(self._ridge), len(columns)), np.float32)
        targets[columns, np.arange(len(columns))] = 1
        return targets

    def negated_inverse(self, matrix: Array, progress: Progress = SILENT) -> None:
        """Reads the upper triangle of M, and leaves both triangles of −P."""
        size, start = len(matrix), self.start
        head, tail = slice(0, start), slice(start, size)
        links = _Links(self._whole, start, matrix)

        def reduce_head(part: slice) -> None:
            reduction = links.to_head(self.solve(matrix[part, tail].T)[0])
            matrix[part, part.start : start] -= reduction[part.start :].T

        def solve_links(part: slice) -> None:
            matrix[part, tail] = self.solve(-links.to_tail(matrix[head, part]))[0].T

        def solve_tail(part: slice) -> None:
            targets = links.to_tail(matrix[head, tail][:, part])
            targets[part] += np.eye(targets.shape[1], dtype=np.float32)
            solution = self.solve(targets)[0]
            np.negative(solution[: part.stop], out=matrix[tail, tail][: part.stop, part])

        def for_columns(step: Callable[[slice], None], count: int, done: int) -> None:
            parts = spans(count, WIDTH)
            for part, _ in zip(parts, in_threads(step, parts), strict=True):
                progress.advance((done + part.stop) / (start + size))

        for_columns(reduce_head, start, 0)
        negated_inverse(matrix[head, head])
        for_columns(solve_links, start, start)
        for_columns(solve_tail, size - start, 2 * start)
        mirror(matrix)


class _Links:
    """Products with B. Its columns of the most popular items are dense, and the others go by Z."""

    def __init__(self, rows: sparse.csr_array, start: int, gram: Array) -> None:
        top = min(DENSE_LINKS, start // 2)
        linked = rows[np.diff(rows[:, start:].indptr) > 0]
        self._dense, self._rest = gram[:top, start:].copy(), start - top
        self._head, self._tail = arrays_of(linked[:, top:start]), arrays_of(linked[:, start:])

    def to_tail(self, columns: Array) -> Array:
        """B · columns"""
        top, size = self._dense.shape
        rest = _product(self._tail, self._head, columns[top:], size)
        return self._dense.T @ columns[:top] + rest

    def to_head(self, columns: Array) -> Array:
        """Bᵀ · columns"""
        rest = _product(self._head, self._tail, columns, self._rest)
        return np.vstack([self._dense @ columns, rest])


def _product(left: Compressed, right: Compressed, columns: Array, size: int) -> Array:
    block, out = aligned_zeros(len(columns)), aligned_zeros(size)
    block[:, : columns.shape[1]] = columns
    add_gram_product(left, right, block, out)
    return out[:, : columns.shape[1]]


def cheapest_tail(rows: sparse.csr_array, ridge: Array, dense_flops: float) -> Tail | None:
    """The tail that saves most against `dense_flops`, judged by solving a few of its columns."""
    size = len(ridge)
    entries_from = np.cumsum(np.bincount(rows.indices, minlength=size)[::-1])[::-1]
    best, least = None, WORTHWHILE * dense_flops
    for share in (2 / 3, 1 / 2, 2 / 5, 1 / 3, 1 / 4, 1 / 6, 1 / 10, 1 / 20, 1 / 50):
        start = int(size * share)
        solved = size + start  # columns
        head_flops = start**3 + LINK_FLOPS * rows.nnz * solved
        if head_flops + 5 * SPARSE_FLOPS * int(entries_from[start]) * solved > least:
            continue  # not even at five steps
        tail = Tail(rows, ridge, start)
        affordable = min(MOST_STEPS // 2, int((least - head_flops) / (tail.step_flops * solved)))
        probe = tail.unit_columns(np.linspace(0, size - start - 1, WIDTH).astype(int))
        steps = tail.solve(probe, affordable)[1]
        if steps < affordable:
            best, least = tail, head_flops + steps * tail.step_flops * solved
        elif best:
            break
    return best


@kernel
def _conjugate_gradients(
    rows: Compressed,
    ridge: Array,
    inverse_diagonal: Array,
    residual: Array,
    solution: Array,
    direction: Array,
    product: Array,
    most_steps: int,
) -> int:
    """Preconditioned by the diagonal, for each column on its own."""
    size, tiny = len(ridge), np.float32(1e-30)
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
        add_gram_product(rows, rows, direction, product)
        for i in range(size):
            for c in range(WIDTH):
                curvature[c] += direction[i, c] * product[i, c]
        for c in range(WIDTH):
            factor[c] = last_norm[c] / curvature[c] if curvature[c] > tiny else 0
    return most_steps
