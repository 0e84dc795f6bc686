"""Redis as a cache that can fail without harm.

A round trip costs more than scoring, so concurrent lookups share one MGET and writes go out
later, in batches. A server that fails is left alone until it answers a ping.
"""

import asyncio
import logging
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from app.batching import Batcher

LOOKUP_SECONDS = 0.04  # a request waits for at most two: the one in flight, then its own
BACKGROUND_SECONDS = 1.0
WRITE_PAUSE_SECONDS = 0.01
MOST_PENDING_WRITES = 10_000
# One command for a batch: the client spends more on each command than the scorer on a request.
_SET_ALL = "for i, key in ipairs(KEYS) do redis.call('SET', key, ARGV[i], 'EX', ARGV[#ARGV]) end"
log = logging.getLogger(__name__)


class SharedCache:
    def __init__(self, url: str, lifetime: int) -> None:
        # The client's own retries and time-outs would wait a minute for a frozen server.
        options: dict[str, Any] = {"retry": Retry(NoBackoff(), 0), "socket_timeout": None}
        self._reader = Redis.from_url(url, single_connection_client=True, **options)
        self._writer = Redis.from_url(url, **options)
        self._lifetime = lifetime
        self.get = Batcher(self._look_up, most=5000)
        self._writes: dict[str, bytes] = {}
        self._has_writes = asyncio.Event()
        self._complaint = ""
        self.working = False

    async def _look_up(self, keys: list[str]) -> list[bytes | None]:
        try:
            if self.working:
                async with asyncio.timeout(LOOKUP_SECONDS):
                    return await self._reader.execute_command("MGET", *keys)
        except (RedisError, OSError) as error:
            self.working = False
            self._complain(error)
        return [None] * len(keys)

    def put(self, key: str, value: bytes) -> None:
        if self.working and len(self._writes) < MOST_PENDING_WRITES:
            self._writes[key] = value
            self._has_writes.set()

    async def connect(self) -> None:
        try:
            async with asyncio.timeout(BACKGROUND_SECONDS):
                await self._reader.ping()
        except (RedisError, OSError) as error:
            self._complain(error)
        else:
            self.working, self._complaint = True, ""

    async def run(self) -> None:
        try:
            await asyncio.gather(self._keep_connecting(), self._keep_writing())
        finally:
            await self._reader.aclose()
            await self._writer.aclose()

    async def _keep_connecting(self) -> None:
        while True:
            await asyncio.sleep(BACKGROUND_SECONDS)
            if not self.working:
                await self.connect()

    async def _keep_writing(self) -> None:
        while True:
            await self._has_writes.wait()
            await asyncio.sleep(WRITE_PAUSE_SECONDS)
            self._has_writes.clear()
            writes, self._writes = self._writes, {}
            arguments = (len(writes), *writes, *writes.values(), self._lifetime)
            try:
                async with asyncio.timeout(BACKGROUND_SECONDS):
                    await self._writer.execute_command("EVAL", _SET_ALL, *arguments)
            except (RedisError, OSError) as error:
                self._complain(error)

    def _complain(self, error: Exception) -> None:
        complaint = str(error) or "it is too slow"
        if complaint != self._complaint:
            log.warning("Answering without Redis: %s", complaint)
        self._complaint = complaint
