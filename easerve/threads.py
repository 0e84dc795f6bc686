"""Spread work over the cores."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from easerve.machine import cores

T = TypeVar("T")
R = TypeVar("R")
_THREAD_NAME = "easerve-kernel"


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


def read_ahead(values: Iterator[T]) -> Iterator[T]:
    """The same values, each made on another core while the one before is being used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, values, None)
        while (value := coming.result()) is not None:
            coming = pool.submit(next, values, None)
            yield value


def run_all(function: Callable[[T], object], tasks: Iterable[T]) -> None:
    """`in_threads` for a function that works in place."""
    for _ in in_threads(function, tasks):
        pass
