"""Compiled kernels, and the threads that run them.

Kernels are serial and release the GIL. numba's own `parallel=True` can abort the process when
two threads call it, so work is spread with plain threads instead.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
_THREAD_NAME = "easerve-kernel"


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the result on disk if any cache folder is writable."""
    compiled = numba.njit(
        nogil=True, error_model="numpy", fastmath={"contract", "reassoc"}, no_cfunc_wrapper=True
    )(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def read_only(array: Array) -> Array:
    """A view with the type that a memory map has, so that one compiled kernel serves both."""
    view = array.view()
    view.flags.writeable = False
    return view


def cores() -> int:
    """The cores that this process may use, within its container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        count = min(count or 1, -(-quota // period))
    return count or 1


def spans(count: int, size: int) -> list[slice]:
    """`range(count)` in pieces of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def in_threads(function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """Results in the order of `tasks`, computed on every core, or on this one if already spread."""
    if threading.current_thread().name.startswith(_THREAD_NAME):
        yield from map(function, tasks)
        return
    count = cores()
    with ThreadPoolExecutor(count, _THREAD_NAME) as pool:
        # Only a few tasks run ahead of the reader, which bounds the memory that results hold.
        ahead: deque[Future[R]] = deque()
        try:
            for task in tasks:
                ahead.append(pool.submit(function, task))
                if len(ahead) > 2 * count:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def run_all(function: Callable[[T], object], tasks: Iterable[T]) -> None:
    """`in_threads` for a function that works in place."""
    for _ in in_threads(function, tasks):
        pass
