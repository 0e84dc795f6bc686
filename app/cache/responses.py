"""Response bodies in process memory, with Redis behind it when there is one."""

import hashlib
from collections.abc import Awaitable, Callable

import orjson
from cachetools import LRUCache

from app.cache.shared import KEY_PREFIX, SharedCache

ENTRY_OVERHEAD = 400  # bytes: the key, and the dictionaries' own share


def cache_key(*parts: object) -> str:
    """A cryptographic hash, so that no caller can craft a request that collides with another's."""
    return KEY_PREFIX + hashlib.blake2b(orjson.dumps(parts), digest_size=16).hexdigest()


class ResponseCache:
    def __init__(self, megabytes: int, shared: SharedCache | None) -> None:
        self.shared = shared
        room = megabytes * 2**20
        self._own: LRUCache[str, bytes] = LRUCache(room, lambda body: len(body) + ENTRY_OVERHEAD)

    async def fetch(self, key: str, compute: Callable[[], Awaitable[bytes]]) -> tuple[bytes, bool]:
        """The body, and whether it was cached."""
        if body := self._own.get(key):
            return body, True
        if self.shared and self.shared.working:
            body = await self.shared.get(key)
        hit = body is not None
        if body is None:
            body = await compute()
            if self.shared:
                self.shared.put(key, body)
        if len(body) + ENTRY_OVERHEAD <= self._own.maxsize:
            self._own[key] = body
        return body, hit
