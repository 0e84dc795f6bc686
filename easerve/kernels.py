"""Loops compiled with numba.

Kernels are serial and release the GIL. numba's own `parallel=True` can abort the process when
two threads call it, so work is spread with `easerve.threads` instead.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the result on disk if any cache folder is writable."""
    compiled = numba.njit(
        nogil=True, error_model="numpy", fastmath={"contract", "reassoc"}, no_cfunc_wrapper=True
    )(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled
