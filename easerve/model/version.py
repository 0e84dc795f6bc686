"""One model version, answering in the shop's own item ids."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from easerve.compiled import Array
from easerve.errors import RequestError
from easerve.model.catalogue import Catalogue, Visible
from easerve.model.histories import Histories
from easerve.model.manifest import Manifest
from easerve.model.query import Like, Query, resolve
from easerve.model.ranking import Ranker, Shelf
from easerve.model.request import Answer, Reason, Recommendation, RecommendRequest
from easerve.model.rules import Rules, within_caps
from easerve.model.scorers import Scorer

MOST_REASONS = 3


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
        return Rules(self.catalogue)

    def recommend(self, **request: Any) -> Answer:
        """Takes the fields of a request to `/recommend`, apart from `user_id`."""
        parsed = RecommendRequest(**request)
        if parsed.user_id is not None:
            raise RequestError("invalid_request", "Only the service knows users. Give a history.")
        return self.answer(self.resolve(parsed))

    def resolve(self, request: RecommendRequest, earlier: Sequence[Like] = ()) -> Query:
        return resolve(request, self.catalogue.index, earlier, int(time.time() // 60))

    def history_of(self, user_key: bytes, events: Iterable[tuple[str, float, float]]) -> list[Like]:
        """What training saw of a user, and their later events: an item id, a weight and a time."""
        likes: list[Any] = []
        user = int(self.user_keys.searchsorted(user_key))
        if self.user_keys[user : user + 1].tobytes() == user_key:
            own = self.histories.span(slice(user, user + 1))
            likes += zip(own.items.tolist(), own.weights.tolist(), own.times.tolist(), strict=True)
        index = self.catalogue.index
        if later := [(index[item], *rest) for item, *rest in events if item in index]:
            likes = sorted(likes + later, key=lambda like: like[2])
        return likes

    def answer(self, query: Query, visible: Visible = None) -> Answer:
        """`visible` names the only fields that the caller may use. None allows all."""
        ranker, ids = self.ranker, self.catalogue.ids
        shelf = self.rules.shelf(query, visible, ranker.shelf)
        history = ranker.weighted(_one_history(query.history))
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
            for entry, reasons in zip(items, self._reasons(history, page, shelf), strict=True):
                entry["because"] = reasons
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

    def _reasons(
        self, history: Histories, page: list[tuple[int, float]], shelf: Shelf
    ) -> list[list[Reason]]:
        """Each listed item's score is a sum over the history. These are its largest terms."""
        ids, listed = self.catalogue.ids, np.array([item for item, _ in page], np.int32)
        weights = history.weights * self.catalogue.available[history.items]
        shares = self.scorer.between(history.items, listed).T * weights
        if shelf.factors is not None:
            signs = np.sign([score for _, score in page])
            shares *= (shelf.factors[listed] ** signs)[:, None]
        largest = np.argsort(-shares, axis=1, kind="stable")[:, :MOST_REASONS]
        values = shares[np.arange(len(page))[:, None], largest].tolist()
        return [
            [{"item_id": ids[i], "contribution": v} for i, v in zip(*row, strict=True) if v > 0]
            for row in zip(history.items[largest].tolist(), values, strict=True)
        ]


def _one_history(likes: list[tuple[int, float, float]]) -> Histories:
    items, weights, steps = zip(*likes, strict=True) if likes else ((), (), ())
    return Histories(
        np.array((0, len(likes))),
        np.array(items, np.int32),
        np.array(weights, np.float32),
        np.array(steps, np.float64),
    )
