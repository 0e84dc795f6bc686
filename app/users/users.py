"""Users' keys, histories and events. Concurrent requests share each trip to the database."""

import asyncio
from collections.abc import Iterable
from itertools import chain
from typing import Any

from app.batching import Batcher
from easerve.activity.users import user_key
from easerve.model import Model
from easerve.recommend.query import Activity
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

    async def activity(self, model: Model, key: bytes) -> Activity | None:
        """Read afresh, so that an event or an erasure counts at once in every process."""
        after = model.manifest.last_event
        rows = await self._later((key, after))
        if rows is None:
            return None
        return model.activity_of(key, [(r.item_id, r.event, r.time) for r in rows])

    async def _read(self, asked: list[tuple[bytes, int]]) -> list[Any]:
        # During a swap one batch can span two versions. An event seen twice still counts once.
        keys, after = [key for key, _ in asked], min(number for _, number in asked)
        return await asyncio.to_thread(self.store.later, keys, after)

    async def _write(self, posts: list[list[Event]]) -> list[None]:
        await asyncio.to_thread(self.store.add, list(chain.from_iterable(posts)))
        return [None] * len(posts)
