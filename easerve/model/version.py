"""One model version, answering in the shop's own item ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from easerve.compiled import Array
from easerve.model.catalogue import Catalogue
from easerve.model.histories import Histories
from easerve.model.manifest import Manifest
from easerve.model.ranking import Ranker
from easerve.model.scorers import Scorer


class Recommendation(TypedDict):
    item_id: str
    score: float
    source: Literal["model", "popular"]


class Answer(TypedDict):
    model_version: str
    unknown_items: list[str]
    items: list[Recommendation]


class Query(NamedTuple):
    """A request in item numbers. With the version, it decides the answer."""

    items: list[int]
    weights: list[float]
    unknown: list[str]
    limit: int


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    scorer: Scorer
    catalogue: Catalogue
    histories: Histories
    user_keys: Array  # ascending, one for each history

    @cached_property
    def ranker(self) -> Ranker:
        return Ranker(self.scorer, self.catalogue.available, self.catalogue.popularity)

    def resolve(
        self, history: Iterable[str | int], limit: int, exclude_items: Iterable[str | int] = ()
    ) -> Query:
        """Look the ids up. A repeated item counts once, at its latest place."""
        index = self.catalogue.index
        weights: dict[int, float] = {}
        unknown: dict[str, None] = {}
        for weight, item_ids in ((0.0, exclude_items), (1.0, history)):
            for item_id in map(str, item_ids):
                item = index.get(item_id)
                if item is None:
                    unknown[item_id] = None
                else:
                    weights.pop(item, None)
                    weights[item] = weight
        return Query(list(weights), list(weights.values()), list(unknown), limit)

    def answer(self, query: Query) -> Answer:
        size = len(query.items)
        history = Histories(
            np.array((0, size), np.int64),
            np.array(query.items, np.int32),
            np.array(query.weights, np.float32),
            np.zeros(size),
        )
        lists = self.ranker.rank(history, query.limit)
        ids = self.catalogue.ids
        return {
            "model_version": self.manifest.version,
            "unknown_items": query.unknown,
            "items": [
                {"item_id": ids[item], "score": score, "source": "model" if score else "popular"}
                for item, score in zip(*(part[0].tolist() for part in lists), strict=True)
                if item >= 0
            ],
        }

    def warm_up(self) -> None:
        """Build the indexes and compile the kernels, so that no request waits for them."""
        self.answer(self.resolve(self.catalogue.ids[:1], limit=10))
