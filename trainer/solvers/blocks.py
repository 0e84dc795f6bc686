"""The blocks solver: a sparse −P, for catalogues whose n² is too much.

An item's column of P = (ZᵀZ + Λ)⁻¹ depends mostly on the items near it. So items are cut into
groups, and each group's columns are solved exactly within a block: the group and a halo of the
items most strongly linked to it. Each column keeps its strongest weights and, as P is symmetric,
lends them to its row. Blocks are independent, and time and memory grow with the number of items,
not its square.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from easerve.arrays import Array, spans
from easerve.kernels import kernel
from trainer.pool import Pool, local
from trainer.progress import SILENT, Progress
from trainer.solvers.gram import arrays_of, block_gram, from_rows
from trainer.solvers.groups import Links, blocks_of
from trainer.solvers.inverse import last_rows_of_inverse
from trainer.solvers.neighbours import affordable_window, nearest
from trainer.solvers.regression import Regression, Solution
from trainer.solvers.weights import sparse_weights

FLOPS_A_TASK = 5e9


class Sizes(NamedTuple):
    neighbours: int  # that each item is linked to
    group: int
    block: int  # the group and its halo
    kept: int  # weights for each column


class _Shared(NamedTuple):
    columns: sparse.csc_array
    ridge: Array
    kept: int


class _Columns(NamedTuple):
    items: Array
    diagonal: Array
    sources: Array  # items × kept: the row of each weight
    weights: Array


@dataclass(frozen=True)
class Blocks:
    """With `reuse`, a trial that only weighs the same rows anew keeps the first one's blocks."""

    sizes: Sizes
    pool: Pool = local
    progress: Progress = SILENT
    reuse: bool = False
    _found: dict[tuple[int, int], list[tuple[Array, int]]] = field(default_factory=dict)

    def __call__(self, regression: Regression) -> Solution:
        rows, sizes, size = regression.rows, self.sizes, len(regression.items)
        shared = _Shared(rows.tocsc(), regression.ridge.astype(np.float32), min(sizes.kept, size))
        blocks = self._blocks(regression, shared.columns)
        batch = max(1, min(len(blocks) // 16, int(FLOPS_A_TASK / sizes.block**3)))
        tasks = [blocks[part] for part in spans(len(blocks), batch)]

        diagonal = np.empty(size, np.float32)
        sources = np.empty((size, shared.kept), np.int32)
        weights = np.empty((size, shared.kept), np.float32)
        with threadpool_limits(1, "blas"):
            for done, results in enumerate(self.pool(_solve_blocks, shared, tasks), 1):
                for items, *parts in results:
                    diagonal[items], sources[items], weights[items] = parts
                self.progress.advance(done / len(tasks))
        matrix = _symmetric(from_rows(sources, weights))
        return Solution(sparse_weights(matrix, regression.items, regression.item_count), diagonal)

    def _blocks(self, regression: Regression, columns: sparse.csc_array) -> list[tuple[Array, int]]:
        rows, sizes, found = regression.rows, self.sizes, self._found if self.reuse else {}
        if (key := (rows.shape[0], rows.nnz)) not in found:
            window = affordable_window(rows)
            neighbours = nearest(rows, columns, regression.ridge, sizes.neighbours, window)
            found[key] = blocks_of(neighbours, sizes.group, sizes.block)
        return found[key]


def _solve_blocks(shared: _Shared, blocks: list[tuple[Array, int]]) -> list[_Columns]:
    scratch = np.zeros(shared.columns.shape[0], np.int32)
    return [_solve_block(shared, items, group, scratch) for items, group in blocks]


def _solve_block(shared: _Shared, items: Array, group: int, scratch: Array) -> _Columns:
    matrix = block_gram(*arrays_of(shared.columns), items, shared.ridge, scratch)
    precision = last_rows_of_inverse(matrix, group)
    own = np.arange(group), np.arange(len(items) - group, len(items))
    diagonal = precision[own]
    precision[own] = 0
    kept = min(shared.kept, len(items))
    strongest = np.argpartition(-np.abs(precision), kept - 1)[:, :kept]
    sources = np.zeros((group, shared.kept), np.int32)
    weights = np.zeros((group, shared.kept), np.float32)
    sources[:, :kept] = items[strongest]
    weights[:, :kept] = -np.take_along_axis(precision, strongest, 1)
    return _Columns(items[-group:], diagonal, sources, weights)


def _symmetric(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each weight that either of its two items found, and their mean where both did."""
    room = 2 * matrix.nnz  # pages that stay unwritten cost nothing
    offsets = np.zeros(matrix.shape[0] + 1, np.int32 if room < 2**31 else np.int64)
    items, values = np.empty(room, np.int32), np.empty(room, np.float32)
    _unite(arrays_of(matrix), arrays_of(matrix.tocsc()), offsets, items, values)
    return sparse.csr_array((values[: offsets[-1]], items[: offsets[-1]], offsets), matrix.shape)


@kernel
def _unite(rows: Links, columns: Links, offsets: Array, items: Array, values: Array) -> None:
    places, count = np.full(len(offsets) - 1, -1, np.int64), 0
    for row in range(len(places)):
        for starts, others, weights in (rows, columns):
            for k in range(starts[row], starts[row + 1]):
                place = places[others[k]]
                if place >= offsets[row]:
                    values[place] = (values[place] + weights[k]) / 2
                else:
                    items[count], values[count], places[others[k]] = others[k], weights[k], count
                    count += 1
        offsets[row + 1] = count
