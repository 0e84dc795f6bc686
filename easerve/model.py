"""A version joined to the catalogue as it stands, answering in the shop's own item ids."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from easerve.activity.kinds import meaning_of
from easerve.activity.sales import sales_in
from easerve.arrays import Array, as_mask
from easerve.catalogue.catalogue import Catalogue, Visible
from easerve.catalogue.edits import Edits
from easerve.catalogue.listing import Listing
from easerve.catalogue.tag_index import NEIGHBOURS
from easerve.errors import RequestError
from easerve.recommend.choices import Choices, by_popularity
from easerve.recommend.intents import INTENTS, MAIN, Intent
from easerve.recommend.mixes import Mixes
from easerve.recommend.page import described, explain, page_of
from easerve.recommend.pipeline import Demands, Items, Pipeline
from easerve.recommend.placements import Placement, find_placement
from easerve.recommend.python_values import request_from
from easerve.recommend.query import NO_HISTORY, Activity, Context, Query, resolve
from easerve.recommend.ranking import Masked
from easerve.recommend.request import MOST_HISTORY, Answer, Boost, RecommendRequest
from easerve.recommend.rules import Rules
from easerve.registry.manifest import Manifest
from easerve.registry.version import Version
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
    placements: Mapping[str, Placement] = field(default_factory=dict)  # for `recommend`

    @classmethod
    def of(cls, version: Version, listing: Listing | None = None) -> "Model":
        """By default with the listing that the version was trained with."""
        listing = version.listing if listing is None else listing.starting_with(version.listing.ids)
        listing = _with_sales(listing, version)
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
        return self.pipelines["discover"].scorer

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
        version, stand_ins, pipelines = self.version, self.mixes.stand_ins, {}
        items = Items(
            self.choices,
            self.catalogue.titles,
            version.tag_vectors,
            stand_ins,
            self._for_their_buyers(),
        )
        scorers = {name: self.mixes.scorer(trained) for name, trained in version.scorers.items()}
        for intent, question in INTENTS.items():
            name = question.scorer if question.scorer in scorers else MAIN
            decay = question.decay_in(self.manifest.parameters)
            parts = version.scorers[name], version.tag_vectors, stand_ins
            stage = version.stages.for_intent(intent, *parts)
            pipelines[intent] = Pipeline(scorers[name], items, decay, question, stage)
        return pipelines

    def _for_their_buyers(self) -> Choices | None:
        """An items file says what is for sale. Without one, a rare item is still its buyer's."""
        catalogue, buyers = self.catalogue, self.version.buyers
        if catalogue.listing.listed.any():
            return None
        is_rare = (buyers > 0) & (buyers < self.manifest.parameters.get("min_users", 1))
        rare = (
            np.pad(is_rare, (0, len(catalogue) - len(buyers)))
            & ~catalogue.excluded
            & ~catalogue.hidden
        )
        if "in_stock" in catalogue.columns:
            rare &= as_mask(catalogue.columns["in_stock"].whole.fill_null(True))
        return self.choices.also(rare) if rare.any() else None

    @cached_property
    def context(self) -> Context:
        manifest = self.manifest
        times = manifest.newest_interaction or 0, manifest.trained_at.timestamp()
        return Context(self.catalogue, self.secret, manifest.event_weights, *times)

    @cached_property
    def rules(self) -> Rules:
        columns = self.scorer.items if isinstance(self.scorer, Dense) else None
        return Rules(self.catalogue, self.pipelines["discover"].items, self.popularity, columns)

    def recommend(self, **request: Any) -> Answer:
        """Takes the fields of a request to `/recommend`, apart from `user_id`."""
        parsed = request_from(request)
        if parsed.user_id is not None:
            raise RequestError("invalid_request", "Only the service knows users. Give a history.")
        placement = find_placement(self.placements, parsed.placement)
        return self.answer(self.resolve(parsed, placement=placement))

    def activity_of(self, user: int | None, events: Sequence[tuple[str, str, float]]) -> Activity:
        """What training saw of a user, and their later events: an item id, a name and a time."""
        index, weights = self.catalogue.index, self.manifest.event_weights
        meanings = {name: meaning_of(name, weights) for name in {event[1] for event in events}}
        later = [
            (index[item_id], meaning.weight, moment, meaning.kind.value)
            for item_id, name, moment in events
            if item_id in index and (meaning := meanings[name])
        ]
        trained = NO_HISTORY
        if user is not None:  # a copy, since kernels are compiled apart for read-only arrays
            trained = self.version.log.copy_of(user)
        return Activity(trained, later)

    def resolve(
        self,
        request: RecommendRequest,
        activity: Activity | None = None,
        visible: Visible = None,
        placement: Placement | None = None,
    ) -> Query:
        return resolve(request, self.context, activity, time.time(), visible, placement)

    def cost(self, query: Query, visible: Visible = None) -> float:
        """An estimate in milliseconds, made before any of the work. It leaves out a solve."""
        pipeline, rows, columns = self.pipelines[query.intent], len(query.items), query.limit
        scorer = pipeline.scorer
        total = 0.004 * (query.offset + query.limit) + 0.0015 * query.limit * len(query.fields)
        if isinstance(scorer, WithNewItems):  # each of them stands for several
            total += NEIGHBOURS * scorer.count_new(query.items) * scorer.row_cost
            columns += NEIGHBOURS * min(query.limit, len(scorer.items))
            total += 2e-5 * len(scorer.items)
        total += min(rows, MOST_HISTORY) * scorer.row_cost + 0.1 * bool(query.variety)
        if pipeline.second_stage:
            total += 0.1 + 8e-4 * rows
        if query.explain:
            total += rows * (2 * scorer.row_cost + 2e-5 * columns)
        if query.candidates:
            total += 2e-4 * len(query.candidates)
        if query.max_per:
            total += 1e-5 * len(self.catalogue)
        return total + self.rules.cost(query, visible)

    def answer(self, query: Query, visible: Visible = None) -> Answer:
        """`visible` names the only fields that the query's own filter and boosts may use."""
        history, pipeline = query.history(), self.pipelines[query.intent]
        demands = self.demands(query, visible)
        page = page_of(
            pipeline.run(history, query.offset + query.limit, demands, query.today), query
        )
        items = described(page, query, self.catalogue)
        if query.explain:
            explain(items, page, query, history, pipeline, demands.choices, self.catalogue)
        version = self.version.manifest.version
        return {"model_version": version, "unknown_items": query.unknown, "items": items}

    def demands(self, query: Query, visible: Visible = None) -> Demands:
        caps = self.rules.caps(query) if query.max_per else None
        masked, beside = Masked.one(query.masked), Masked.one(query.beside)
        return Demands(masked, self.rules.choices(query, visible), beside, caps, query.variety)

    def check(self, placement: Placement) -> None:
        """Raises what a request for it would, with the cause."""
        for name in sorted(placement.names):
            self.catalogue.column(name, None)
        for pin in placement.pins:
            if str(pin.item_id) not in self.catalogue.index:
                raise RequestError("unknown_item", f"There is no item {pin.item_id!r} to pin.")
        self.demands(self.resolve(RecommendRequest(), placement=placement))

    def warm_up(self) -> None:
        """Build the indexes and compile the kernels, so that no request waits for them."""
        first = self.catalogue.ids[self.by_popularity[0]]
        activity = self.activity_of(0 if len(self.version.log) else None, [(first, "view", 0.0)])
        boosts = [Boost(filter="item_id != ''", factor=2)]
        for intent, pipeline in self.pipelines.items():
            plain = RecommendRequest(
                intent=intent, boosts=boosts, explain=not pipeline.scorer.solves
            )
            past_the_candidates = {"offset": 200, "max_per": {"item_id": 1}, "variety": 1.0}
            for request in (plain, plain.model_copy(update=past_the_candidates)):
                self.answer(self.resolve(request, activity))


def _with_sales(listing: Listing, version: Version) -> Listing:
    """With the fields that training's events give. A field of the shop's own goes first."""
    end, target = version.manifest.newest_interaction or 0, version.stages.taking.target
    sales, items = (
        sales_in(version.log, len(listing), target, end, bool(version.buyers.any())),
        listing.items,
    )
    for name, values in sales.fields(is_dated=bool(end)).items():
        items = items if name in items.column_names else items.append_column(name, values)
    return replace(listing, items=items)
