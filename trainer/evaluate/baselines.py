"""The rules to beat: bestsellers and, for a next order, each user's most frequent items."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from scipy import sparse

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER, EventKind
from easerve.arrays import Array
from easerve.recommend.choices import Choices
from easerve.recommend.intents import INTENTS, Intent
from easerve.recommend.pipeline import Pipeline
from easerve.scoring.scorer import Scorer, Scores
from trainer.dataset.dataset import Dataset

MOST_FREQUENT = "their most frequent"


@dataclass(frozen=True)
class _Counts:
    batch: ClassVar[int] = 1024

    popularity: Array  # under 1, so that it only settles ties
    weakest: int  # the kind of event that still counts

    def score(self, histories: Histories) -> Scores:
        log = histories.log
        log = log.where((log.weights > 0) & (log.kinds % FROM_BROWSER <= self.weakest))
        shape = len(log), len(self.popularity)
        counts = sparse.coo_array((np.ones(len(log.items)), (log.owners, log.items)), shape).tocsr()
        values = (counts.data + self.popularity[counts.indices]).astype(np.float32)
        return Scores(
            counts.indptr.astype(np.int64), values, counts.indices.astype(np.int32), False
        )


def baselines(data: Dataset, intent: Intent) -> dict[str, Pipeline]:
    question, choices = INTENTS[intent], Choices.of(data.available, data.popularity)
    weakest = EventKind.VIEW if question.new_items else data.target
    counts = cast(Scorer, _Counts(data.popularity / (2 * data.popularity.max() + 1), weakest))
    rules = {}
    if question.personal and question.new_items:
        rules["popularity"] = Pipeline(counts, choices, 0, question._replace(personal=False))
    if question.own_items:
        rules[MOST_FREQUENT] = Pipeline(counts, choices, 0, question)
    return rules
