"""Let concurrent callers share one round trip."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from app.http.problems import busy

MOST_BATCHES_WAITING = 20
K = TypeVar("K")
V = TypeVar("V")


class Batcher(Generic[K, V]):
    """A call starts after its callers asked, so none gets an answer older than their question."""

    def __init__(self, function: Callable[[list[K]], Awaitable[Sequence[V]]], most: int) -> None:
        self._function, self._most = function, most
        self._waiting: list[tuple[K, asyncio.Future[V]]] = []
        self._task: asyncio.Task[None] | None = None

    def __call__(self, key: K) -> "asyncio.Future[V]":
        if len(self._waiting) >= MOST_BATCHES_WAITING * self._most:
            raise busy()
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((key, future))
        self._task = self._task or asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[: self._most], self._waiting[self._most :]
            try:
                values = await self._function([key for key, _ in batch])
            except Exception as error:  # each caller deals with it
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
            else:
                for (_, future), value in zip(batch, values, strict=True):
                    if not future.done():
                        future.set_result(value)
        self._task = None
