"""BLAS on parts of a C-ordered float32 matrix, in place and without the GIL.

`scipy.linalg.blas` would copy each part, so this calls the same routines through the pointers
that SciPy exports for Cython. Fortran sees every matrix transposed.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from easerve.arrays import Array


def subtract_product(target: Array, left: Array, right: Array) -> None:
    """target −= leftᵀ · right"""
    rows, columns = target.shape
    _call("sgemm", b"N", b"T", columns, rows, len(left), -1.0, right, left, 1.0, target)


def subtract_square(target: Array, factor: Array) -> None:
    """target −= factorᵀ · factor, in the upper triangle"""
    _call("ssyrk", b"L", b"N", len(target), len(factor), -1.0, factor, 1.0, target)


def multiply_by_upper(upper: Array, target: Array, *, transposed: bool) -> None:
    """target = upper · target, or upperᵀ · target"""
    rows, columns = target.shape
    _call(
        "strmm", b"R", b"L", b"T" if transposed else b"N", b"N", columns, rows, 1.0, upper, target
    )


def factor_lower(matrix: Array) -> bool:
    """Replace the lower triangle by its Cholesky factor L. False if it has none."""
    failed = ctypes.c_int()
    _call("spotrf", b"U", len(matrix), matrix, failed)
    return not failed.value


def divide_by_lower(lower: Array, target: Array, *, transposed: bool) -> None:
    """target = target · lower⁻¹, or target · lower⁻ᵀ"""
    rows, columns = target.shape
    _call(
        "strsm", b"L", b"U", b"T" if transposed else b"N", b"N", columns, rows, 1.0, lower, target
    )


def _call(name: str, *arguments: bytes | int | float | Array | ctypes.c_int) -> None:
    pointers: list[Any] = []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            assert argument.dtype == np.float32
            assert argument.strides[1] == 4 or argument.shape[1] == 1
            stride = max(argument.strides[0] // 4, argument.shape[1])
            pointers += argument.ctypes.data, ctypes.byref(ctypes.c_int(stride))
        elif isinstance(argument, bytes):
            pointers.append(argument)
        elif isinstance(argument, ctypes.c_int):
            pointers.append(ctypes.byref(argument))
        elif isinstance(argument, float):
            pointers.append(ctypes.byref(ctypes.c_float(argument)))
        else:
            pointers.append(ctypes.byref(ctypes.c_int(argument)))
    _routine(name, len(pointers))(*pointers)


@cache
def _routine(name: str, arguments: int) -> Any:
    library = "lapack" if name == "spotrf" else "blas"
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
