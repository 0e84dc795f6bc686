"""Users' keys, histories and events. Concurrent requests share each trip to the database."""

import asyncio
from collections.abc import Iterable
from itertools import chain
from typing import Any

from app.batching import Batcher
from easerve.events import event_weight
from easerve.model.histories import user_key
from easerve.model.query import NO_LIKES, Likes
from easerve.model.version import Model
from easerve.state.database import Database
from easerve.state.documents import user_secret
from easerve.state.events import Event, Events


class Users:
    def __init__(self, database: Database, event_days: float) -> None:
        self.store = Events(database, event_days)
        self._database = database
        self._secret: bytes | None = None
        self._later = Batcher(self._read, most=500)
        self.record = Batcher(self._write, most=20)

    async def keys(self, user_ids: Iterable[str | int]) -> list[bytes]:
        self._secret = self._secret or await asyncio.to_thread(user_secret, self._database)
        return [user_key(str(user_id), self._secret) for user_id in user_ids]

    async def history(self, model: Model, key: bytes) -> Likes:
        """Read afresh, so that an event or an erasure counts at once in every process."""
        rows = await self._later((key, model.manifest.last_event))
        if rows is None:
            return NO_LIKES
        weights = model.manifest.event_weights
        return model.history_of(
            key, [(r.item_id, event_weight(r.event, weights), r.time) for r in rows]
        )

    async def _read(self, asked: list[tuple[bytes, int]]) -> list[Any]:
        # During a swap one batch can span two versions. An event seen twice still counts once.
        keys, after = [key for key, _ in asked], min(number for _, number in asked)
        return await asyncio.to_thread(self.store.later, keys, after)

    async def _write(self, posts: list[list[Event]]) -> list[None]:
        await asyncio.to_thread(self.store.add, list(chain.from_iterable(posts)))
        return [None] * len(posts)
