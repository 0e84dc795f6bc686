"""Response bodies in process memory, with Redis behind it when there is one."""

import hashlib
from collections.abc import Awaitable, Callable

import orjson
from cachetools import FIFOCache

from app.cache.shared import SharedCache

ENTRY_OVERHEAD = 300  # bytes: the key, and the dictionaries' own share


def cache_key(*parts: object) -> str:
    """A cryptographic hash, so that no caller can craft a request that collides with another's."""
    return "easerve:" + hashlib.blake2b(orjson.dumps(parts), digest_size=16).hexdigest()


class ResponseCache:
    def __init__(self, megabytes: int, shared: SharedCache | None) -> None:
        self.shared = shared
        self._local: FIFOCache[str, bytes] = FIFOCache(megabytes * 2**20, _size)

    async def fetch(self, key: str, compute: Callable[[], Awaitable[bytes]]) -> tuple[bytes, bool]:
        """The body, and whether it was cached."""
        if (body := self._local.get(key)) is not None:
            return body, True
        if self.shared and self.shared.working:
            body = await self.shared.get(key)
        hit = body is not None
        if body is None:
            body = await compute()
            if self.shared:
                self.shared.put(key, body)
        if _size(body) <= self._local.maxsize:
            self._local[key] = body
        return body, hit


def _size(body: bytes) -> int:
    return len(body) + ENTRY_OVERHEAD
