"""Climb each parameter's ladder in turn, for as long as the gain stands out from noise."""

import time
from collections.abc import Callable

import numpy as np
from pydantic import BaseModel

from easerve.compiled import Array
from trainer.parameters import Ladder, Parameters

NOISE = 0.5  # standard errors of the paired difference that a gain must exceed
WORTH_A_ROUND = 2.0  # and that a whole round must have gained for another to follow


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

    def climb(self, ladders: dict[str, Ladder]) -> None:
        """Parameters that need no new inverse are swept before and after each round of refits."""
        free = {name: ladder for name, ladder in ladders.items() if not ladder.refits}
        self._sweep(free)
        while True:
            before, swept = self.values, self.best
            for name, ladder in ladders.items():
                if ladder.refits:
                    self._sweep({name: ladder})
            if self.best is not swept:
                self._sweep(free)
            if not _stands_out(self.values - before, WORTH_A_ROUND):
                break
        self._sweep(free)

    def _sweep(self, ladders: dict[str, Ladder]) -> None:
        for name, ladder in ladders.items():
            before = self.best
            above = [value for value in ladder.values if value > before[name]]
            below = [value for value in ladder.values[::-1] if value < before[name]]
            for values in (above, below):
                if self.best is before:
                    self._walk(name, values, ladder.refits)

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
            if _stands_out(gains, NOISE):
                self.best, self.values = parameters, measured
                self._keep()
            elif gains.mean() <= 0:
                return


def _stands_out(gains: Array, errors: float) -> bool:
    return bool(gains.mean() > errors * gains.std() / np.sqrt(len(gains)))
