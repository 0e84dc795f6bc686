"""A request for recommendations, its limits, and its answer."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic_core import core_schema
from typing_extensions import TypedDict

from easerve.recommend.intents import Intent

MOST_HISTORY = 1000
MOST_LISTED = 10_000

Id = Annotated[
    str | int,
    GetPydanticSchema(
        lambda *_: core_schema.union_schema(
            [
                core_schema.str_schema(max_length=512),
                core_schema.int_schema(strict=True, gt=-(10**38), lt=10**38),
            ],
            mode="left_to_right",
            custom_error_type="id",
            custom_error_message="An id is a whole number, or text of at most 512 characters",
        )
    ),
]
FieldName = Annotated[str, Field(max_length=100)]
PlacementName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Variety = Annotated[float, Field(ge=0, le=1, description="Spreads a list by the items' tags.")]
Limit = Annotated[int, Field(ge=1, le=500)]
Filter = Annotated[
    str, Field(max_length=2000, description="Such as brand = 'Alder' and price < 50")
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Entry(Strict):
    item_id: Id
    weight: float = Field(1, ge=-1000, le=1000, description="Negative for a dislike.")
    timestamp: datetime | None = Field(None, description="Entries of equal time are one step.")
    event: str | None = Field(
        None, max_length=100, description="Such as view. Default: a purchase."
    )


class Boost(Strict):
    filter: Filter
    factor: float = Field(ge=0.001, le=1000)


Fields = Annotated[list[FieldName], Field(max_length=50, fail_fast=True)]
Boosts = Annotated[list[Boost], Field(max_length=10, fail_fast=True)]
MaxPer = Annotated[dict[FieldName, Annotated[int, Field(ge=1, le=10_000)]], Field(max_length=5)]


class ListOptions(Strict):
    """What shapes a list, and reads the same in a body and in a URL."""

    intent: Intent = Field("discover", description="The question that the list answers.")
    limit: Limit = 10
    offset: int = Field(0, ge=0, le=1000)
    filter: Filter | None = None
    fields: Fields = Field(default_factory=list)
    variety: Variety = 0
    placement: PlacementName | None = Field(None, description="A saved request to start from.")
    include_seen: bool = False
    card: bool = Field(False, description="Add those fields of a product card that are open.")
    explain: bool = False


class RecommendRequest(ListOptions):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"history": ["tent", "stove"], "limit": 5, "fields": ["title"], "explain": True},
                {"user_id": "ann@example.com", "filter": "price < 50", "max_per": {"brand": 2}},
            ]
        }
    )

    history: list[Annotated[Id | Entry, Field(union_mode="left_to_right")]] = Field(
        default_factory=list, max_length=MOST_HISTORY, description="Oldest first.", fail_fast=True
    )
    user_id: Id | None = Field(None, description="Needs the key or that user's token.")
    ordered: bool = Field(True, description="False for a history without order, such as a basket.")
    exclude_items: list[Id] = Field(default_factory=list, max_length=MOST_LISTED, fail_fast=True)
    candidates: Annotated[list[Id], Field(max_length=MOST_LISTED, fail_fast=True)] | None = None
    boosts: Boosts = Field(default_factory=list)
    max_per: MaxPer = Field(default_factory=dict)


class Reason(TypedDict):
    item_id: str
    contribution: float | None


class OwnReason(TypedDict):
    """What this user has done with the item itself."""

    event: Literal["purchase", "cart", "view"]
    times: int
    days_since: float | None
    every_days: float | None
    text: str


class Recommendation(TypedDict):
    item_id: str
    score: float | None  # None where it would show a private field
    source: Literal["model", "popular", "pinned"]
    fields: NotRequired[dict[str, Any]]
    because: NotRequired[list[Reason]]
    reasons: NotRequired[list[OwnReason]]


class Answer(TypedDict):
    model_version: str
    unknown_items: list[str]
    items: list[Recommendation]
    arm: NotRequired[str]  # in an experiment
