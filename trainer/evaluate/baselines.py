"""The rules to beat: bestsellers, each user's most frequent items, and same-order counts."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from scipy import sparse

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER, EventKind
from easerve.arrays import Array
from easerve.recommend.intents import INTENTS, Intent
from easerve.recommend.pipeline import Pipeline
from easerve.scoring.scorer import Scorer, Scores
from trainer.dataset.dataset import Dataset
from trainer.solvers.neighbours import affordable_window, nearest
from trainer.solvers.weights import scaled, sparse_weights

MOST_FREQUENT, SAME_ORDER = "their most frequent", "same-order counts"
MOST_PAIRS = 200  # that are kept of each item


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
    question, items = INTENTS[intent], data.items
    weakest = EventKind.VIEW if question.new_items else data.target
    counts = cast(Scorer, _Counts(data.popularity / (2 * data.popularity.max() + 1), weakest))
    rules = {}
    if question.personal and question.new_items:
        rules["popularity"] = Pipeline(counts, items, 0, question._replace(personal=False))
    if data.is_baskets:
        rules[SAME_ORDER] = Pipeline(_same_order_counts(data), items, 0, question)
    if question.own_items:
        rules[MOST_FREQUENT] = Pipeline(counts, items, 0, question)
    return rules


def _same_order_counts(data: Dataset) -> Scorer:
    log, every = data.log, np.arange(data.item_count, dtype=np.int32)
    parts = np.ones(len(log.items), np.float32), log.items.copy(), log.offsets.astype(np.int32)
    rows = sparse.csr_array(parts, (len(log), data.item_count))
    rows.sort_indices()
    # With this ridge every vector has a length of 1, so the cosines are the counts.
    kept = min(MOST_PAIRS, 1 + 10**7 // len(every))
    counts = nearest(rows, rows.tocsc(), 1.0 - data.item_users, kept, affordable_window(rows))
    return scaled(
        sparse_weights(counts, every, data.item_count),
        1 + 1e-6 * data.popularity / data.popularity.max(),
    )
