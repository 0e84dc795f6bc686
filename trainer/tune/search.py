"""Move each parameter along its grid in turn, for as long as the gain stands out from noise."""

import time
from collections.abc import Callable

import numpy as np
from pydantic import BaseModel

from easerve.arrays import Array
from trainer.models.parameters import ParameterGrid, Parameters

NOISE = 0.5  # standard errors of the paired difference that a gain must exceed
CLEARLY = 2.0  # and that a round must gain for another to follow, or plain EASE to take over


class Trial(BaseModel):
    parameters: Parameters
    score: float


class Search:
    """`measure` gives a value for each validation user. `keep` is told of each new best."""

    def __init__(
        self,
        start: Parameters,
        measure: Callable[[Parameters], Array],
        keep: Callable[[], None],
        most_refits: float = np.inf,
        deadline: float = np.inf,
    ) -> None:
        self._measure, self._keep = measure, keep
        self._refits_left, self._deadline = most_refits, deadline
        self.best, self.values = start, measure(start)
        self.trials = [Trial(parameters=start, score=self.values.mean())]
        keep()

    def climb(self, grids: dict[str, ParameterGrid]) -> None:
        """Parameters that need no new inverse are swept before and after each round of refits."""
        free = {name: grid for name, grid in grids.items() if not grid.refits}
        self._sweep(free)
        while True:
            before, swept = self.values, self.best
            for name, grid in grids.items():
                if grid.refits:
                    self._sweep({name: grid})
            if self.best is not swept:
                self._sweep(free)
            if not stands_out(self.values - before, CLEARLY):
                break
        self._sweep(free)

    def _sweep(self, grids: dict[str, ParameterGrid]) -> None:
        for name, grid in grids.items():
            before = self.best
            above = [value for value in grid.values if value > before[name]]
            below = [value for value in grid.values[::-1] if value < before[name]]
            for values in (above, below):
                if self.best is before:
                    self._walk(name, values, grid.refits)

    def _walk(self, name: str, values: list[float], refits: bool) -> None:
        """Go on past a step that only noise separates from the best, but not past a loss."""
        for value in values:
            parameters = self.best | {name: value}
            is_spent = time.monotonic() > self._deadline or (refits and self._refits_left <= 0)
            if is_spent or any(trial.parameters == parameters for trial in self.trials):
                return
            self._refits_left -= refits
            measured = self._measure(parameters)
            self.trials.append(Trial(parameters=parameters, score=measured.mean()))
            gains = measured - self.values
            if stands_out(gains, NOISE):
                self.best, self.values = parameters, measured
                self._keep()
            elif gains.mean() <= 0:
                return


def stands_out(gains: Array, errors: float) -> bool:
    return bool(gains.mean() > errors * gains.std() / np.sqrt(len(gains)))
