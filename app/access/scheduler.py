"""Share one process among callers, so that none can stall another.

Work comes with an estimate of its cost. Cheap work runs on the event loop, and the rest waits for a
thread. Callers with the key have threads of their own. Every wait has a limit.
"""

import asyncio
import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import copy_context
from typing import TypeVar

from app.access.callers import Caller
from app.access.rate_limit import RateLimit
from app.http.problems import Problem, busy

T = TypeVar("T")
QUICK_MS = 1.5  # the most that runs on the event loop
MOST_KEYLESS_MS = 40  # for each 100,000 items, and for fewer
LOOP_SHARE = 0.1  # of the event loop's time, for large inputs from all callers without the key
MOST_WAITING = 32  # for each address


def check_cost(caller: Caller, cost: float, item_count: int) -> None:
    most = MOST_KEYLESS_MS * max(1, item_count / 100_000)
    if cost > most and not caller.has_key:
        raise Problem(
            422,
            "too_costly",
            f"This would take about {cost:,.0f} ms, and a request without the key may take "
            f"{most:,.0f}. Use fewer comparisons (`in` is one), or ask for less.",
        )


def _give_way() -> None:
    """On Linux a priority belongs to one thread, not to its whole process."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(19)


class Scheduler:
    def __init__(self, rate_limit: RateLimit, threads: int, seconds: float) -> None:
        self._rate_limit, self.seconds = rate_limit, seconds
        self._threads = {has_key: asyncio.Semaphore(threads) for has_key in (False, True)}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: Counter[str] = Counter()
        self._loop_free_at = 0.0
        self._lowly = ThreadPoolExecutor(threads, initializer=_give_way)

    async def pace(self, caller: Caller, cost: float) -> None:
        """Before work that only the event loop can do, such as parsing a large body."""
        if caller.has_key:
            return
        self._rate_limit.charge_work(caller.address, cost)
        wait = max(0, self._loop_free_at - time.monotonic())
        if wait > self.seconds:
            raise busy()
        self._loop_free_at = time.monotonic() + wait + cost / 1000 / LOOP_SHARE
        await asyncio.sleep(wait)

    async def run(
        self, caller: Caller, cost: float, work: Callable[[], T], solves: bool = False
    ) -> T:
        """`cost` is in milliseconds. `solves` marks work that stops itself at a deadline."""
        if cost <= QUICK_MS and not solves:
            # Requests that arrived together take each step together, which keeps that step's code
            # in the processor's cache. Under load that answers a twentieth more of them.
            await asyncio.sleep(0)
            result = work()
            await asyncio.sleep(0)
            return result
        if not caller.has_key:
            self._rate_limit.charge_work(caller.address, cost + 10 * solves)
        async with self._turn(caller):
            loop, threads = asyncio.get_running_loop(), None if caller.has_key else self._lowly
            return await loop.run_in_executor(threads, copy_context().run, work)

    @asynccontextmanager
    async def _turn(self, caller: Caller) -> AsyncIterator[None]:
        """An address holds one thread at a time, which leaves the others to everyone else."""
        address = caller.address
        if not caller.has_key and self._waiting[address] >= MOST_WAITING:
            raise busy()
        self._waiting[address] += 1
        try:
            async with AsyncExitStack() as stack:
                try:
                    async with asyncio.timeout(self.seconds):
                        if not caller.has_key:
                            await stack.enter_async_context(self._turns[address])
                        await stack.enter_async_context(self._threads[caller.has_key])
                except TimeoutError:
                    raise busy() from None
                yield
        finally:
            self._waiting[address] -= 1
            if not self._waiting[address]:
                del self._waiting[address]
                self._turns.pop(address, None)
