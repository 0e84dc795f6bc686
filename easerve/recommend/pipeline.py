"""The steps from histories to lists.

The service, `easerve.load`, batch scoring and evaluation all call `Pipeline.run`, so what is
measured is what is served.

    weigh      each history's latest entries, the older ones counting less
    score      the scorer gives the candidates
    rescore    a second stage, if there is one, orders them again
    boost      the request's factors
    choose     the best that are allowed and not masked, within the request's caps
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from easerve.activity.histories import Histories
from easerve.arrays import Array, spans
from easerve.kernels import kernel
from easerve.recommend.caps import Caps, within_caps
from easerve.recommend.choices import Choices
from easerve.recommend.ranking import Lists, Masked, best, joined
from easerve.recommend.request import MOST_HISTORY
from easerve.scoring.scorer import Scorer, Scores


@dataclass(frozen=True)
class Pipeline:
    scorer: Scorer
    choices: Choices  # every available item
    decay: float = 0  # an entry that is some steps back weighs (1 + steps)^−decay
    second_stage: Callable[[Histories, Scores], Scores] | None = None

    def run(
        self,
        histories: Histories,
        count: int,
        masked: Masked | None = None,
        choices: Choices | None = None,
        caps: Caps | None = None,
    ) -> Lists:
        """By default each history masks its own items. The other options are for one history."""
        if len(histories) > self.scorer.batch:
            parts = spans(len(histories), self.scorer.batch)
            return joined(self.run(histories.span(users), count) for users in parts)
        masked, choices = (
            masked or Masked(histories.offsets, histories.items),
            choices or self.choices,
        )
        scores = self.scorer.score(self.weigh(histories))
        if self.second_stage:
            scores = self.second_stage(histories, scores)
        choices.boost(scores)
        if caps:
            return within_caps(scores, masked, choices, count, caps)
        return best(scores, masked, choices, count)

    def weigh(self, histories: Histories) -> Histories:
        if not self.decay and len(histories.items) <= MOST_HISTORY:
            return histories
        offsets, times = histories.offsets, histories.times
        weights = _weighed(offsets, histories.weights, times, float(self.decay), MOST_HISTORY)
        return Histories(offsets, histories.items, weights, times, histories.kinds)


@kernel
def _weighed(offsets: Array, weights: Array, times: Array, decay: float, most: int) -> Array:
    """Entries of equal time are one step, and an entry of weight 0 makes no step."""
    weighed = np.zeros(len(weights), np.float32)
    for user in range(len(offsets) - 1):
        step, factor, time, stop = 0, 1.0, np.inf, offsets[user + 1]
        for k in range(stop - 1, max(offsets[user], stop - most) - 1, -1):
            if weights[k] != 0:
                if times[k] != time:
                    step, time = step + 1, times[k]
                    factor = step**-decay
                weighed[k] = weights[k] * factor
    return weighed
