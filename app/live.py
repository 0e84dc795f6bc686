"""The model being served, swapped whenever the registry points to a new one."""

import asyncio
import logging
import time

from app.problems import Problem
from easerve.errors import ModelError
from easerve.model.version import Model
from easerve.registry import Registry

POLL_SECONDS = 0.5
RETRY_SECONDS = 10
log = logging.getLogger(__name__)


class LiveModel:
    def __init__(self, registry: Registry) -> None:
        self.model: Model | None = None
        self._registry = registry
        self._retry_at: dict[str | None, float] = {}

    def require(self) -> Model:
        """A request calls this once and keeps the result, so it never mixes two versions."""
        if self.model is None:
            raise Problem(503, "no_model", "No model is loaded yet. Run `easerve train`.")
        return self.model

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await asyncio.to_thread(self.refresh)

    def refresh(self) -> None:
        version = None
        try:
            version = self._registry.current()
            serving = self.model.manifest.version if self.model else None
            if version in (None, serving) or time.monotonic() < self._retry_at.get(version, 0):
                return
            model = self._registry.load(version)
            model.warm_up()
        except Exception as error:  # whatever is wrong with the new one, the old one stays
            self._retry_at = {version: time.monotonic() + RETRY_SECONDS}
            expected = isinstance(error, ModelError | OSError)
            log.error("Cannot load the current model: %s", error, exc_info=not expected)
        else:
            self.model = model
            log.info("Serving model %s", version)
