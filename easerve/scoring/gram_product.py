"""ZᵀZ times vectors, for sparse rows Z, without forming ZᵀZ."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.cgutils import ir
from numba.extending import intrinsic

from easerve.arrays import Array
from easerve.kernels import kernel

WIDTH = 64  # vectors at once
Compressed = tuple[Array, Array, Array]  # sparse rows: offsets, columns and values


def aligned_zeros(rows: int) -> Array:
    """A block whose rows start on cache lines, so that no load straddles two."""
    room = np.zeros((rows + 1) * WIDTH, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: rows * WIDTH].reshape(rows, WIDTH)


@kernel
def add_gram_product(left: Compressed, right: Compressed, block: Array, out: Array) -> None:
    """out += leftᵀ · right · block, for C-ordered float32 blocks of `WIDTH` columns"""
    total = np.empty((1, WIDTH), np.float32)
    for row in range(len(left[0]) - 1):
        total[:] = 0
        _gather(right[0][row], right[0][row + 1], right[1], right[2], block, total)
        _scatter(left[0][row], left[0][row + 1], left[1], left[2], out, total)


def _row_operation(scatters: bool) -> Any:
    """total += values · block[columns] or, if it scatters, block[columns] += values ⊗ total.

    As LLVM's vectors the total stays in registers. As loops, it takes twice as long.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, fused = ir.VectorType(ir.FloatType(), WIDTH), ("contract",)
        columns, values, block, given = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[2:], arguments[2:], strict=True)
        )
        block, given = (builder.bitcast(data, vector.as_pointer()) for data in (block, given))
        total = cgutils.alloca_once_value(builder, builder.load(given, align=4))
        with cgutils.for_range(builder, arguments[1], arguments[0]) as loop:
            column, value = (builder.load(builder.gep(d, [loop.index])) for d in (columns, values))
            value = builder.insert_element(vector(None), value, cgutils.int32_t(0))
            value = builder.shuffle_vector(
                value, value, ir.VectorType(cgutils.int32_t, WIDTH)(None)
            )
            row = builder.gep(block, [column])
            source, target = (total, row) if scatters else (row, total)
            term = builder.fmul(value, builder.load(source, align=4), flags=fused)
            builder.store(builder.fadd(builder.load(target, align=4), term, flags=fused), target, 4)
        builder.store(builder.load(total), given, 4)

    def typed(
        _: Any, start: Any, stop: Any, columns: Any, values: Any, block: Any, total: Any
    ) -> Any:
        return types.void(types.intp, types.intp, columns, values, block, total), generate

    return intrinsic(typed)


_gather, _scatter = _row_operation(scatters=False), _row_operation(scatters=True)


@kernel
def add_gram_vector(offsets: Array, items: Array, values: Array, vector: Array, out: Array) -> None:
    """out += ZᵀZ · vector"""
    for row in range(len(offsets) - 1):
        own = slice(offsets[row], offsets[row + 1])
        row_items, row_values, total = items[own], values[own], np.float32(0)
        for k in range(len(row_items)):
            total += row_values[k] * vector[np.uint32(row_items[k])]
        for k in range(len(row_items)):
            out[np.uint32(row_items[k])] += row_values[k] * total
