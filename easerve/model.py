"""A version joined to the catalogue as it stands, answering in the shop's own item ids."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from easerve.activity.histories import Histories
from easerve.activity.kinds import meaning_of
from easerve.arrays import Array
from easerve.catalogue.catalogue import Catalogue, Visible
from easerve.catalogue.edits import Edits
from easerve.catalogue.listing import Listing
from easerve.catalogue.tag_index import NEIGHBOURS
from easerve.errors import RequestError
from easerve.recommend.choices import Choices, by_popularity
from easerve.recommend.intents import INTENTS, Intent
from easerve.recommend.mixes import Mixes
from easerve.recommend.pipeline import Pipeline
from easerve.recommend.query import NO_HISTORY, Activity, Context, Query, resolve
from easerve.recommend.ranking import Masked
from easerve.recommend.reasons import own_reasons, reasons
from easerve.recommend.request import MOST_HISTORY, Answer, Reason, Recommendation, RecommendRequest
from easerve.recommend.rules import Rules
from easerve.registry.manifest import Manifest
from easerve.registry.version import MAIN, Version
from easerve.scoring.dense import Dense
from easerve.scoring.new_items import WithNewItems
from easerve.scoring.scorer import Scorer


@dataclass(frozen=True)
class Model:
    version: Version
    catalogue: Catalogue  # the version's items first, in its own order
    mixes: Mixes
    by_popularity: Array  # the version's items
    secret: frozenset[int]  # items that a caller without the key cannot tell from unknown ones
    revision: str = ""  # names the listing and the edits

    @classmethod
    def of(cls, version: Version, listing: Listing | None = None) -> "Model":
        """By default with the listing that the version was trained with."""
        listing = version.listing if listing is None else listing.starting_with(version.listing.ids)
        catalogue, scorer = Catalogue.of(listing, version.excluded), version.scorers[MAIN]
        order = by_popularity(np.arange(len(version.listing), dtype=np.int32), version.popularity)
        mixes = Mixes.of(scorer, version.listing, version.tags, catalogue)
        # Drafts, and what only a few orders know of.
        buyers = np.pad(version.buyers, (0, len(listing) - len(order)))
        is_rare = buyers < version.manifest.parameters.get("min_users", 1)
        secret = np.flatnonzero(~listing.offered & (listing.listed | is_rare))
        return cls(version, catalogue, mixes, order, frozenset(secret.tolist()))

    def edited(self, edits: Edits, revision: str) -> "Model":
        catalogue = self.catalogue.edited(edits)
        mixes = self.mixes.edited(catalogue, edits)
        added = {catalogue.index[item_id] for item_id, edit in edits.items() if edit.added}
        added = {row for row in added & self.secret if catalogue.added[row]}
        secret = self.secret - added if added else self.secret
        return replace(self, catalogue=catalogue, mixes=mixes, secret=secret, revision=revision)

    @property
    def manifest(self) -> Manifest:
        return self.version.manifest

    @property
    def scorer(self) -> Scorer:
        return self.mixes.scorer

    @cached_property
    def popularity(self) -> Array:
        return np.pad(self.version.popularity, (0, len(self.catalogue) - len(self.by_popularity)))

    @cached_property
    def choices(self) -> Choices:
        newer = np.arange(len(self.by_popularity), len(self.catalogue), dtype=np.int32)
        available = self.catalogue.available
        return Choices(available, np.append(self.by_popularity, newer)).narrowed(available)

    @cached_property
    def pipelines(self) -> dict[Intent, Pipeline]:
        decay, stages = self.manifest.parameters.get("history_decay", 0), self.version.stages
        parts = self.mixes.trained, self.mixes.stand_ins
        return {
            intent: Pipeline(
                self.scorer, self.choices, decay, question, stages.for_intent(intent, *parts)
            )
            for intent, question in INTENTS.items()
        }

    @cached_property
    def contexts(self) -> tuple[Context, Context]:
        """For a caller without the key, and for one with it."""
        manifest = self.manifest
        times = manifest.newest_interaction or 0, manifest.trained_at.timestamp()
        keyless = Context(self.catalogue.index, self.secret, manifest.event_weights, *times)
        return keyless, keyless._replace(secret=frozenset())

    @cached_property
    def rules(self) -> Rules:
        columns = self.scorer.items if isinstance(self.scorer, Dense) else None
        return Rules(self.catalogue, self.choices, self.popularity, columns)

    def recommend(self, **request: Any) -> Answer:
        """Takes the fields of a request to `/recommend`, apart from `user_id`."""
        parsed = RecommendRequest(**request)
        if parsed.user_id is not None:
            raise RequestError("invalid_request", "Only the service knows users. Give a history.")
        return self.answer(self.resolve(parsed))

    def activity_of(self, user: int | None, events: Sequence[tuple[str, str, float]]) -> Activity:
        """What training saw of a user, and their later events: an item id, a name and a time."""
        index, weights = self.catalogue.index, self.manifest.event_weights
        meanings = {name: meaning_of(name, weights) for name in {name for _, name, _ in events}}
        later = [
            (index[item_id], meaning.weight, moment, meaning.kind.value)
            for item_id, name, moment in events
            if item_id in index and (meaning := meanings[name])
        ]
        trained = NO_HISTORY if user is None else self.version.log.span(slice(user, user + 1))
        return Activity(trained, later)

    def resolve(
        self, request: RecommendRequest, activity: Activity | None = None, has_key: bool = True
    ) -> Query:
        return resolve(request, self.contexts[has_key], activity, time.time())

    def cost(self, query: Query, visible: Visible = None) -> float:
        """An estimate in milliseconds, made before any of the work. It leaves out a solve."""
        scorer, rows, columns = self.scorer, len(query.items), query.limit
        total = 0.004 * (query.offset + query.limit) + 0.0015 * query.limit * len(query.fields)
        if isinstance(scorer, WithNewItems):  # each of them stands for several
            rows += NEIGHBOURS * scorer.count_new(query.items)
            columns += NEIGHBOURS * min(query.limit, len(scorer.items))
            total += 2e-5 * len(scorer.items)
        total += min(rows, MOST_HISTORY) * scorer.row_cost
        if self.pipelines[query.intent].second_stage:
            total += 0.1 + 8e-4 * rows
        if query.explain:
            total += rows * (2 * scorer.row_cost + 2e-5 * columns)
        if query.candidates:
            total += 2e-4 * len(query.candidates)
        if query.filter or query.boosts or query.max_per:
            total += self.rules.cost(query, visible) + 1e-5 * len(self.catalogue) * bool(
                query.max_per
            )
        return total

    def answer(self, query: Query, visible: Visible = None) -> Answer:
        """`visible` names the only fields that the caller may use. None allows all."""
        history, choices = query.history(), self.rules.choices(query, visible)
        masked = Masked(np.array((0, len(query.masked))), np.array(query.masked, np.int32))
        caps = self.rules.caps(query, visible) if query.max_per else None
        pipeline, count = self.pipelines[query.intent], query.offset + query.limit
        lists = pipeline.run(history, count, masked, choices, caps, query.today)
        ranked = zip(lists.items[0].tolist(), lists.scores[0].tolist(), strict=True)
        page, ids = [pair for pair in ranked if pair[0] >= 0][query.offset :], self.catalogue.ids
        items: list[Recommendation] = [
            {"item_id": ids[item], "score": score, "source": "model" if score else "popular"}
            for item, score in page
        ]
        if query.fields:
            rows = self.catalogue.fields([item for item, _ in page], query.fields, visible)
            for entry, fields in zip(items, rows, strict=True):
                entry["fields"] = fields
        if query.explain:
            self._explain(items, page, history, pipeline, choices, query.today)
        version = self.version.manifest.version
        return {"model_version": version, "unknown_items": query.unknown, "items": items}

    def _explain(
        self,
        items: list[Recommendation],
        page: list[tuple[int, float]],
        history: Histories,
        pipeline: Pipeline,
        choices: Choices,
        today: float,
    ) -> None:
        stage, question = pipeline.second_stage, pipeline.question
        found: list[list[Reason]] = [[] for _ in page]
        if question.personal and not (question.own_items and self.scorer.solves):
            weighed = pipeline.weigh(history)
            found = reasons(
                self.scorer, self.catalogue, weighed, page, choices.factors, bool(stage)
            )
        for entry, because in zip(items, found, strict=True):
            entry["because"] = because
        if stage and question.own_items:
            habits = stage.habits(history, len(self.catalogue), today)
            own = own_reasons(habits, stage.taking.target, [item for item, _ in page])
            for entry, plain in zip(items, own, strict=True):
                entry["reasons"] = plain

    def warm_up(self) -> None:
        """Build the indexes and compile the kernels, so that no request waits for them."""
        first, boosts = self.catalogue.ids[0], [{"filter": "item_id != ''", "factor": 2}]
        self.recommend(history=[first], boosts=boosts, explain=not self.scorer.solves)
        self.recommend(history=[first], max_per={"item_id": 1})
        viewed = self.activity_of(None, [(first, "view", 0.0)])
        for intent in INTENTS:  # a page past the candidates
            self.answer(self.resolve(RecommendRequest(intent=intent, offset=200), viewed))
