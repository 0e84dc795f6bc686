"""One model version, answering in the shop's own item ids."""

from dataclasses import dataclass
from datetime import UTC
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from easerve.compiled import Array
from easerve.model.catalogue import Catalogue
from easerve.model.histories import Histories
from easerve.model.manifest import Manifest
from easerve.model.ranking import Ranker
from easerve.model.request import Answer, Entry, RecommendRequest
from easerve.model.scorers import Scorer


class Query(NamedTuple):
    """A request in item numbers. With the version, it decides the answer."""

    items: list[int]
    entries: list[tuple[float, float]]  # each item's weight and step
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
        decay = self.manifest.parameters.get("history_decay", 0)
        return Ranker(self.scorer, self.catalogue.available, self.catalogue.popularity, decay)

    def recommend(self, **request: Any) -> Answer:
        """Takes the fields of a request to `/recommend`."""
        return self.answer(self.resolve(RecommendRequest(**request)))

    def resolve(self, request: RecommendRequest) -> Query:
        """Look the ids up. A repeated item counts once, at its latest place."""
        index = self.catalogue.index
        entries: dict[int, tuple[float, float]] = {}
        unknown: dict[str, None] = {}
        excluded = [(str(item_id), 0.0, 0) for item_id in request.exclude_items]
        for item_id, weight, step in excluded + _in_steps(request):
            item = index.get(item_id)
            if item is None:
                unknown[item_id] = None
            else:
                entries.pop(item, None)
                entries[item] = weight, step
        return Query(list(entries), list(entries.values()), list(unknown), request.limit)

    def answer(self, query: Query) -> Answer:
        weights, steps = zip(*query.entries, strict=True) if query.entries else ((), ())
        history = Histories(
            np.array((0, len(steps)), np.int64),
            np.array(query.items, np.int32),
            np.array(weights, np.float32),
            np.array(steps, float),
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
        self.recommend(history=self.catalogue.ids[:1])


def _in_steps(request: RecommendRequest) -> list[tuple[str, float, int]]:
    """The history oldest first. An entry without a time comes just after those before it."""
    keyed, latest = [], -np.inf
    for place, entry in enumerate(request.history, 1):
        if not isinstance(entry, Entry):
            keyed.append(((latest, place), str(entry)))
        elif entry.timestamp is None:
            keyed.append(((latest, place), str(entry.item_id)))
        else:
            time = entry.timestamp.replace(tzinfo=entry.timestamp.tzinfo or UTC).timestamp()
            keyed.append(((time, 0), str(entry.item_id)))
            latest = max(latest, time)
    if not request.ordered:
        return sorted((item_id, 1.0, 0) for _, item_id in keyed)
    keyed.sort()
    steps = {key: step for step, (key, _) in enumerate(keyed)}
    return [(item_id, 1.0, steps[key]) for key, item_id in keyed]
