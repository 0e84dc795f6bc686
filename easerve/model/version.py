"""One model version, answering in the shop's own item ids."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from easerve.compiled import Array
from easerve.errors import RequestError
from easerve.model.catalogue import Catalogue, Visible
from easerve.model.dense import Dense
from easerve.model.histories import Histories
from easerve.model.manifest import Manifest
from easerve.model.query import NO_LIKES, Likes, Query, resolve
from easerve.model.ranking import Ranker, Shelf
from easerve.model.reasons import reasons
from easerve.model.request import MOST_HISTORY, Answer, Recommendation, RecommendRequest
from easerve.model.rules import Rules, within_caps
from easerve.model.scorers import Scorer

_ONES, _STEPS = np.ones(MOST_HISTORY, np.float32), np.arange(MOST_HISTORY, dtype=np.float64)


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    scorer: Scorer
    catalogue: Catalogue
    histories: Histories
    user_keys: Array  # ascending, one for each history
    revision: str = ""  # names the item changes that are applied

    @cached_property
    def ranker(self) -> Ranker:
        decay = self.manifest.parameters.get("history_decay", 0)
        return Ranker(self.scorer, self.catalogue.available, self.catalogue.popularity, decay)

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.catalogue, self.scorer.items if isinstance(self.scorer, Dense) else None)

    def recommend(self, **request: Any) -> Answer:
        """Takes the fields of a request to `/recommend`, apart from `user_id`."""
        parsed = RecommendRequest(**request)
        if parsed.user_id is not None:
            raise RequestError("invalid_request", "Only the service knows users. Give a history.")
        return self.answer(self.resolve(parsed))

    def resolve(self, request: RecommendRequest, earlier: Likes = NO_LIKES) -> Query:
        return resolve(request, self.catalogue.index, earlier, int(time.time() // 60))

    def history_of(self, user_key: bytes, events: Iterable[tuple[str, float, float]]) -> Likes:
        """What training saw of a user, and their later events: an item id, a weight and a time."""
        likes, stored, index = NO_LIKES, self.histories, self.catalogue.index
        user = int(self.user_keys.searchsorted(user_key))
        if self.user_keys[user : user + 1].tobytes() == user_key:
            own = slice(*stored.offsets[user : user + 2].tolist())
            likes = Likes(
                stored.items[own].tolist(), stored.weights[own].tolist(), stored.times[own].tolist()
            )
        later = [(index[item], weight, time) for item, weight, time in events if item in index]
        return likes.with_events(later) if later else likes

    def answer(self, query: Query, visible: Visible = None) -> Answer:
        """`visible` names the only fields that the caller may use. None allows all."""
        ranker, ids = self.ranker, self.catalogue.ids
        shelf = self.rules.shelf(query, visible, ranker.shelf)
        history = ranker.weighted(_history_in(query))
        scores = shelf.boosted(self.scorer.score(history))
        masked = np.array((0, len(query.masked))), np.array(query.masked, np.int32)

        def best(among: Shelf, count: int) -> list[tuple[int, float]]:
            items, values = ranker.top(scores, *masked, count, among)
            pairs = zip(items[0].tolist(), values[0].tolist(), strict=True)
            return [pair for pair in pairs if pair[0] >= 0]

        count = query.offset + query.limit
        if query.max_per:
            page = within_caps(best, shelf, self.rules.caps(query, visible), count)[query.offset :]
        else:
            page = best(shelf, count)[query.offset :]
        items: list[Recommendation] = [
            {"item_id": ids[item], "score": score, "source": "model" if score else "popular"}
            for item, score in page
        ]
        if query.fields:
            rows = self.catalogue.fields([item for item, _ in page], query.fields, visible)
            for entry, fields in zip(items, rows, strict=True):
                entry["fields"] = fields
        if query.explain:
            found = reasons(self.scorer, self.catalogue, history, page, shelf.factors)
            for entry, because in zip(items, found, strict=True):
                entry["because"] = because
        return {
            "model_version": self.manifest.version,
            "unknown_items": query.unknown,
            "items": items,
        }

    def warm_up(self) -> None:
        """Build the indexes and compile the kernels, so that no request waits for them."""
        boosts = [{"filter": "item_id != ''", "factor": 2}]
        history, explain = self.catalogue.ids[:1], self.manifest.kind != "lrec"
        self.recommend(history=history, boosts=boosts, explain=explain)


def _history_in(query: Query) -> Histories:
    size = len(query.items)
    return Histories(
        np.array((0, size)),
        np.array(query.items, np.int32),
        _ONES[:size] if query.weights is None else np.array(query.weights, np.float32),
        _STEPS[:size] if query.steps is None else np.array(query.steps, np.float64),
    )
