"""Redis as a cache that can fail without harm.

A round trip costs more than scoring, so concurrent lookups share one MGET and writes go out
later, in batches. A server that fails is left alone until it answers again.
"""

import asyncio
import logging
from typing import Any

from hiredis import pack_command
from redis.asyncio import Connection, ConnectionPool
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import MovedError, RedisError

from app.batching import Batcher

LOOKUP_SECONDS = 0.04  # a request waits for at most two: the one in flight, then its own
BACKGROUND_SECONDS = 1.0
WRITE_PAUSE_SECONDS = 0.05
MOST_PENDING_BYTES = 2**23
# The braces put every key in one slot of a Redis Cluster, as a batch needs.
KEY_PREFIX = "{easerve}:"
# One command for a batch: the client spends more on each command than the scorer on a request.
_SET_ALL = "for i, key in ipairs(KEYS) do redis.call('SET', key, ARGV[i], 'EX', ARGV[#ARGV]) end"
log = logging.getLogger(__name__)


async def _ask(connection: Connection, seconds: float, *command: Any) -> Any:
    """On a bare connection, since the client's layers cost more than the round trip."""
    async with asyncio.timeout(seconds):
        await connection.send_packed_command(pack_command(command))
        return await connection.read_response()


class SharedCache:
    def __init__(self, url: str, lifetime: int) -> None:
        self._url, self._lifetime = url, lifetime
        self._open()
        self.get = Batcher(self._look_up, most=5000)
        self._writes: dict[str, bytes] = {}
        self._has_writes = asyncio.Event()
        self._complaint = ""
        self.working = False  # it answers
        self._is_writable, self._pending_bytes = True, 0

    @property
    def is_healthy(self) -> bool:
        return self.working and self._is_writable

    def _open(self, **address: Any) -> None:
        # The client's own retries and time-outs would wait a minute for a frozen server.
        options: dict[str, Any] = (
            parse_url(self._url)
            | address
            | {"retry": Retry(NoBackoff(), 0), "socket_timeout": None}
        )
        pool = ConnectionPool(**options)
        self._reader, self._writer = pool.make_connection(), pool.make_connection()

    async def _close(self) -> None:
        for connection in (self._reader, self._writer):
            await connection.disconnect(nowait=True)

    async def _look_up(self, keys: list[str]) -> list[bytes | None]:
        try:
            if self.working:
                return await _ask(self._reader, LOOKUP_SECONDS, "MGET", *keys)
        except (RedisError, OSError) as error:
            self.working = False
            self._complain(error)
        return [None] * len(keys)

    def put(self, key: str, value: bytes) -> None:
        if self.working and self._pending_bytes < MOST_PENDING_BYTES:
            self._pending_bytes += len(key) + len(value)
            self._writes[key] = value
            self._has_writes.set()

    async def connect(self) -> None:
        try:
            await _ask(self._reader, BACKGROUND_SECONDS, "GET", KEY_PREFIX)
        except MovedError as error:  # another node of the cluster has that slot
            await self._close()
            self._open(host=error.host, port=error.port)
        except (RedisError, OSError) as error:
            self._complain(error)
            await self._close()
            self._open()
        else:
            self.working, self._complaint = True, ""

    async def run(self) -> None:
        try:
            await asyncio.gather(self._keep_connecting(), self._keep_writing())
        finally:
            await self._close()

    async def _keep_connecting(self) -> None:
        while True:
            await asyncio.sleep(BACKGROUND_SECONDS)
            if not self.working:
                await self.connect()
            self.put(KEY_PREFIX, b"")  # so that a full server shows even without traffic

    async def _keep_writing(self) -> None:
        while True:
            await self._has_writes.wait()
            await asyncio.sleep(WRITE_PAUSE_SECONDS)
            self._has_writes.clear()
            writes, self._writes, self._pending_bytes = self._writes, {}, 0
            arguments = (len(writes), *writes, *writes.values(), self._lifetime)
            try:
                await _ask(self._writer, BACKGROUND_SECONDS, "EVAL", _SET_ALL, *arguments)
                self._is_writable = True
            except (RedisError, OSError) as error:
                self._is_writable = False
                self._complain(error)

    def _complain(self, error: Exception) -> None:
        complaint = str(error) or "it is too slow"
        if complaint != self._complaint:
            log.warning("Answering without Redis: %s", complaint)
        self._complaint = complaint
