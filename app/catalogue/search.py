"""`GET /search`: available items by the words of their titles."""

from typing import Annotated, Any

import pyarrow.compute as pc
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from app.access.routes import OPTIONAL_CREDENTIALS, caller_of
from app.http.problems import documented
from app.resources import resources
from easerve.arrays import as_mask

MOST_WORDS = 8
router = APIRouter(tags=["items"], responses=documented(503))


class Found(BaseModel):
    item_id: str
    fields: dict[str, Any]


class SearchResults(BaseModel):
    fields: list[str] = Field(description="The fields that this caller may use.")
    items: list[Found]


@router.get("/search", openapi_extra=OPTIONAL_CREDENTIALS)
def search(
    request: Request,
    q: Annotated[str, Query(max_length=200)] = "",
    limit: Annotated[int, Query(ge=1, le=50)] = 12,
) -> SearchResults:
    """Items whose title or id holds every word, in any case, the most popular first."""
    service = resources(request)
    model, visible = service.serving.require(), service.answering.visible_to(caller_of(request))
    catalogue, rows = model.catalogue, model.pipeline.choices.popular
    names = catalogue.names(visible)
    labels = catalogue.column("item_id", visible).whole
    if "title" in names:
        title = catalogue.column("title", visible).whole
        labels = pc.binary_join_element_wise(title, labels, " ", null_handling="skip")
    for word in q.split()[:MOST_WORDS]:
        among = labels.take(rows)
        rows = rows[as_mask(pc.match_substring(among, word, ignore_case=True))]
    found = catalogue.fields(rows[:limit].tolist(), names, visible)
    return SearchResults(
        fields=names, items=[Found(item_id=f.pop("item_id"), fields=f) for f in found]
    )
