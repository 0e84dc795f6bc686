"""Response bodies in process memory, with Redis behind it when there is one."""

import hashlib
from collections.abc import Awaitable, Callable

import orjson

from app.cache.shared import SharedCache

ENTRY_OVERHEAD = 300  # bytes: the key, and the dictionaries' own share


def cache_key(*parts: object) -> str:
    """A cryptographic hash, so that no caller can craft a request that collides with another's."""
    return "easerve:" + hashlib.blake2b(orjson.dumps(parts), digest_size=16).hexdigest()


class ResponseCache:
    def __init__(self, megabytes: int, shared: SharedCache | None) -> None:
        self.shared = shared
        # Two generations, each of half the room: when the newer is full, the older is dropped.
        self._newer: dict[str, bytes] = {}
        self._older: dict[str, bytes] = {}
        self._room, self._used = megabytes * 2**19, 0

    async def fetch(self, key: str, compute: Callable[[], Awaitable[bytes]]) -> tuple[bytes, bool]:
        """The body, and whether it was cached."""
        if body := self._newer.get(key) or self._older.get(key):
            return body, True
        if self.shared and self.shared.working:
            body = await self.shared.get(key)
        hit = body is not None
        if body is None:
            body = await compute()
            if self.shared:
                self.shared.put(key, body)
        self._used += len(body) + ENTRY_OVERHEAD
        if self._used <= self._room:
            self._newer[key] = body
        else:
            self._older, self._newer, self._used = self._newer, {}, 0
        return body, hit
