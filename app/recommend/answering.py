"""Where an answer is computed: on the event loop if that is quick, and in a thread if not."""

import asyncio
import time

import orjson

from app.problems import Problem
from easerve.errors import TimeLimitError
from easerve.model import logistic
from easerve.model.version import Model, Query


class Answering:
    def __init__(self, solves_at_once: int, seconds: float) -> None:
        self._solves = asyncio.Semaphore(solves_at_once)
        self._seconds = seconds

    async def body(self, model: Model, query: Query) -> bytes:
        if not isinstance(model.scorer, logistic.Logistic):
            return orjson.dumps(model.answer(query))
        logistic.deadline.set(time.monotonic() + self._seconds)  # the wait for a turn counts
        try:
            async with self._solves:
                return orjson.dumps(await asyncio.to_thread(model.answer, query))
        except TimeLimitError:
            raise Problem(
                503,
                "solve_timed_out",
                f"The history was not solved within {self._seconds:g} s. Try again, or serve "
                "lrec-sq, which solves nothing on request.",
                {"Retry-After": "1"},
            ) from None
