"""Users' keys, histories and events. Concurrent requests share each trip to the database."""

import asyncio
from collections.abc import Iterable
from itertools import chain

from app.access.callers import Caller
from app.batching import Batcher
from easerve.activity.users import Person, user_key
from easerve.model import Model
from easerve.results.lines import Posted
from easerve.state.database import Database
from easerve.state.documents import user_secret
from easerve.state.events import Event, Events

Later = list[tuple[str, str, float]] | None  # a user's events since training; None if erased


class Users:
    def __init__(self, database: Database, event_days: float) -> None:
        self.store = Events(database, event_days)
        self._database = database
        self._secret: bytes | None = None
        # By whether the caller has the key, so that those who do never wait behind the others.
        self._reads = [Batcher(self._read, most=100) for _ in (False, True)]
        self._writes = [Batcher(self._write, most=20) for _ in (False, True)]

    async def secret(self) -> bytes:
        self._secret = self._secret or await asyncio.to_thread(user_secret, self._database)
        return self._secret

    async def keys(self, user_ids: Iterable[str | int]) -> list[bytes]:
        secret = self._secret or await self.secret()
        return [user_key(str(user_id), secret) for user_id in user_ids]

    async def events_of(self, person: Person, model: Model, caller: Caller) -> Later:
        """Read afresh, so that an event or an erasure counts at once in every process."""
        asked = person.keys, model.manifest.last_event
        # Handing a small read of SQLite to a thread would cost several times the read.
        found = self.store.later_at_once(*asked)
        return await self._reads[caller.has_key](asked) if found is None else found

    async def record(self, events: list[Event], sales: list[Posted], caller: Caller) -> None:
        await self._writes[caller.has_key]((events, sales))

    async def _read(self, asked: list[tuple[tuple[bytes, ...], int]]) -> list[Later]:
        # During a swap one batch can span two versions. An event seen twice still counts once.
        keys, after = {key for own, _ in asked for key in own}, min(number for _, number in asked)
        found = await asyncio.to_thread(self.store.later, keys, after)
        parts = ([found[key] for key in own] for own, _ in asked)
        return [None if None in own else list(chain(*filter(None, own))) for own in parts]

    async def _write(self, posts: list[tuple[list[Event], list[Posted]]]) -> list[None]:
        events, sales = (list(chain(*parts)) for parts in zip(*posts, strict=True))
        await asyncio.to_thread(self.store.add, events, sales)
        return [None] * len(posts)
