"""The request and the response."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic_core import core_schema
from typing_extensions import TypedDict

MOST_HISTORY = 1000
MOST_LIMIT = 500
MOST_EXCLUDED = 10_000

Id = Annotated[
    str | int,
    GetPydanticSchema(
        lambda *_: core_schema.union_schema(
            [core_schema.str_schema(max_length=512), core_schema.int_schema(strict=True)],
            mode="left_to_right",
            custom_error_type="id",
            custom_error_message="An id is a whole number, or text of at most 512 characters",
        )
    ),
]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    item_id: Id
    timestamp: datetime | None = Field(None, description="Entries of equal time are one step.")


class RecommendRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"history": ["tent", "stove"], "limit": 5}]},
    )

    history: list[Annotated[Id | Entry, Field(union_mode="left_to_right")]] = Field(
        default_factory=list, max_length=MOST_HISTORY, description="Oldest first."
    )
    ordered: bool = Field(True, description="False for a history without order, such as a basket.")
    limit: int = Field(10, ge=1, le=MOST_LIMIT)
    exclude_items: list[Id] = Field(default_factory=list, max_length=MOST_EXCLUDED)


class Recommendation(TypedDict):
    item_id: str
    score: float
    source: Literal["model", "popular"]


class Answer(TypedDict):
    model_version: str
    unknown_items: list[str]
    items: list[Recommendation]
