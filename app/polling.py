"""Background work that repeats, and survives its own failures."""

import asyncio
import logging
from collections.abc import Callable

from easerve.errors import EaserveError

log = logging.getLogger(__name__)


class Poll:
    def __init__(self, step: Callable[[], None], seconds: float) -> None:
        self._step, self._seconds = step, seconds
        self._complaint = ""

    async def once(self) -> None:
        try:
            await asyncio.to_thread(self._step)
        except Exception as error:  # whatever went wrong, what is being served stays
            if str(error) != self._complaint:
                log.error("%s", error, exc_info=not isinstance(error, EaserveError | OSError))
            self._complaint = str(error)
        else:
            self._complaint = ""

    async def forever(self) -> None:
        while True:
            await asyncio.sleep(self._seconds)
            await self.once()
