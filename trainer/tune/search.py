"""Climb each parameter's ladder in turn, for as long as the gain stands out from noise."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel

from easerve.compiled import Array
from trainer.parameters import Ladder, Parameters

NOISE = 0.5  # standard errors of the paired difference that a gain must exceed
MOST_ROUNDS = 4


class Trial(BaseModel):
    parameters: Parameters
    score: float


class Search:
    """`measure` gives a value for each validation user. `keep` is told of each new best."""

    def __init__(
        self, start: Parameters, measure: Callable[[Parameters], Array], keep: Callable[[], None]
    ) -> None:
        self._measure, self._keep = measure, keep
        self.best, self._values = start, measure(start)
        self.trials = [Trial(parameters=start, score=self._values.mean())]
        keep()

    def climb(self, ladders: dict[str, Ladder]) -> None:
        for _ in range(MOST_ROUNDS):
            before = self.best
            for name, ladder in ladders.items():
                here = self.best[name]
                if not self._walk(name, [value for value in ladder.values if value > here]):
                    self._walk(name, [value for value in ladder.values[::-1] if value < here])
            if self.best is before:
                break

    def _walk(self, name: str, values: list[float]) -> bool:
        before = self.best
        for value in values:
            if not self._attempt(self.best | {name: value}):
                break
        return self.best is not before

    def _attempt(self, parameters: Parameters) -> bool:
        if any(trial.parameters == parameters for trial in self.trials):
            return False
        values = self._measure(parameters)
        self.trials.append(Trial(parameters=parameters, score=values.mean()))
        gains = values - self._values
        if gains.mean() <= NOISE * gains.std() / np.sqrt(len(gains)):
            return False
        self.best, self._values = parameters, values
        self._keep()
        return True
