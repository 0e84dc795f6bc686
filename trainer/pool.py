"""Where independent tasks run: on this machine's cores, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from easerve.activity.histories import Histories
from easerve.arrays import spans
from easerve.errors import FitError, SettingsError
from easerve.recommend.pipeline import Pipeline
from easerve.recommend.ranking import Lists
from easerve.threads import in_threads

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 30
RESENDS = 3
TASKS_AHEAD = 4  # for each of the cluster's threads


class Pool(Protocol):
    def __call__(self, function: Callable[[S, T], R], shared: S, tasks: Sequence[T]) -> Iterator[R]:
        """`function(shared, task)` for each task, in order."""


def local(function: Callable[[S, T], R], shared: S, tasks: Sequence[T]) -> Iterator[R]:
    return in_threads(partial(function, shared), tasks)


def ranked(
    pipeline: Pipeline, histories: Histories, limit: int, pool: Pool, now: float = 0
) -> Iterator[Lists]:
    """The lists of consecutive runs of users."""
    size = max(pipeline.scorer.batch, min(16 * pipeline.scorer.batch, len(histories) // 16))
    tasks = [histories.span(users) for users in spans(len(histories), size)]
    return pool(_rank, (pipeline, limit, now), tasks)


def _rank(shared: tuple[Pipeline, int, float], histories: Histories) -> Lists:
    pipeline, limit, now = shared
    return pipeline.run(histories, limit, now=now)


@contextmanager
def open_pool(scheduler: str | None) -> Iterator[Pool]:
    if scheduler is None:
        yield local
        return
    try:
        from distributed import Client
    except ImportError:
        raise SettingsError("--scheduler needs the dask extra: pip install '.[dask]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise SettingsError(f"No Dask scheduler answers at {scheduler}.") from None
    with client:
        yield partial(_on_cluster, client)


def _on_cluster(
    client: Any, function: Callable[[S, T], R], shared: S, tasks: Sequence[T]
) -> Iterator[R]:
    """Dask reruns the tasks of a dead worker, but it cannot rebuild data that was sent to it."""
    from distributed import KilledWorker

    done = 0
    for _ in range(1 + RESENDS):
        try:
            client.wait_for_workers(1, CONNECT_SECONDS)
            (sent,) = client.scatter([shared], broadcast=True, hash=False)
            most = TASKS_AHEAD * sum(client.nthreads().values())
            ahead: deque[Any] = deque()
            while done < len(tasks):
                for task in tasks[done + len(ahead) : done + max(1, most)]:
                    ahead.append(client.submit(partial(_run, function, task), sent, pure=False))
                yield ahead.popleft().result()
                done += 1
            return
        except (CancelledError, KilledWorker, OSError):
            continue
    raise FitError("The Dask cluster has no workers, or keeps losing them. Check their memory.")


def _run(function: Callable[[S, T], R], task: T, shared: S) -> R:
    """Dask would look inside a task that it got as an argument, and rebuild what it found."""
    return function(shared, task)
