"""A placement is a saved request: a page names it, and the shop changes it without a deploy."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import Any, Self, TypeAlias

from pydantic import ConfigDict, Field, model_validator

from easerve.catalogue.filters import compared_names
from easerve.clock import seconds_of
from easerve.errors import RequestError
from easerve.recommend.intents import Intent
from easerve.recommend.request import (
    Boost,
    Boosts,
    Fields,
    Filter,
    Id,
    Limit,
    MaxPer,
    RecommendRequest,
    Strict,
    Variety,
)

Selection: TypeAlias = tuple[str | None, tuple[tuple[str, float], ...]]  # a filter, and boosts
EVERYTHING: Selection = (None, ())
_SINGLE_VALUES = {"intent", "limit", "variety", "include_seen"}


def selection_of(filter_text: str | None, boosts: list[Boost]) -> Selection:
    if not filter_text and not boosts:
        return EVERYTHING
    return filter_text or None, tuple([(boost.filter, boost.factor) for boost in boosts])


class Pin(Strict):
    model_config = ConfigDict(serialize_by_alias=True)

    item_id: Id
    position: Limit = Field(1, description="Counted from 1.")
    start: datetime | None = Field(None, alias="from")
    until: datetime | None = None

    @model_validator(mode="after")
    def _has_some_time(self) -> Self:
        if self.span[0] >= self.span[1]:
            raise ValueError("`until` must be later than `from`")
        return self

    @cached_property
    def span(self) -> tuple[float, float]:
        start = seconds_of(self.start) if self.start else float("-inf")
        return start, seconds_of(self.until) if self.until else float("inf")


class Placement(Strict):
    """Every option may be left to the request."""

    intent: Intent = "discover"
    limit: Limit = 10
    filter: Filter | None = None
    boosts: Boosts = Field(default_factory=list)
    max_per: MaxPer = Field(default_factory=dict)
    fields: Fields = Field(default_factory=list)
    variety: Variety = 0
    include_seen: bool = False
    pins: list[Pin] = Field(default_factory=list, max_length=50, fail_fast=True)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

    @cached_property
    def selection(self) -> Selection:
        return selection_of(self.filter, self.boosts)

    @cached_property
    def boosted_by(self) -> set[str]:
        return {name for boost in self.boosts for name in compared_names(boost.filter)}

    @cached_property
    def names(self) -> set[str]:
        """Of every field that it uses."""
        return self.boosted_by.union(compared_names(self.filter or ""), self.max_per, self.fields)

    @cached_property
    def _options(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in _SINGLE_VALUES & self.model_fields_set}
        return given | {name: getattr(self, name) for name in ("include_seen", "max_per", "fields")}

    def applied(self, request: RecommendRequest, has_key: bool) -> RecommendRequest:
        """Its filter and boosts stay apart, since they may use fields that the request's may not.

        With the key, a request's own options win. Without it, they can only ask for less.
        """
        own, options = request.model_fields_set, self._options
        if not own.isdisjoint(options):
            options = options.copy()
            for name in own & _SINGLE_VALUES & options.keys():
                if has_key or (name == "limit" and request.limit < self.limit):
                    del options[name]
            options["fields"] = list(dict.fromkeys(self.fields + request.fields))
            options["max_per"] = caps = self.max_per | request.max_per
            if not has_key:
                caps |= {name: min(most, caps[name]) for name, most in self.max_per.items()}
        return request.model_copy(update=options)

    def pinned(self, now: float) -> list[tuple[int, str]]:
        """The positions and ids of the pins that hold now."""
        return [(p.position, str(p.item_id)) for p in self.pins if p.span[0] <= now < p.span[1]]


def find_placement(placements: Mapping[str, Placement], name: str | None) -> Placement | None:
    if name is None:
        return None
    if name not in placements:
        raise RequestError(
            "unknown_placement",
            f"There is no placement {name!r}. Save one with PUT /placements/{name}.",
        )
    return placements[name]
