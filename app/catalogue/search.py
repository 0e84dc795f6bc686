"""`GET /search`: available items by the words of their titles."""

from typing import Annotated, Any

import pyarrow.compute as pc
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from app.access.routes import OPTIONAL_CREDENTIALS, caller_of
from app.http.problems import documented
from app.resources import resources
from easerve.arrays import as_mask, spans
from easerve.catalogue.catalogue import Visible
from easerve.model import Model

MOST_WORDS = 8
router = APIRouter(tags=["items"], responses=documented(503))


class Found(BaseModel):
    item_id: str
    fields: dict[str, Any]


class SearchResults(BaseModel):
    fields: list[str] = Field(description="The fields that this caller may use.")
    items: list[Found]


@router.get("/search", openapi_extra=OPTIONAL_CREDENTIALS)
async def search(
    request: Request,
    q: Annotated[str, Query(max_length=200)] = "",
    limit: Annotated[int, Query(ge=1, le=50)] = 12,
) -> SearchResults:
    """Items whose title or id holds every word, in any case, the most popular first."""
    service, caller = resources(request), caller_of(request)
    model, visible = service.serving.require(), service.answering.visible_to(caller)
    # The longest word comes first, since it leaves the fewest items for the others.
    words = sorted(set(pc.utf8_lower(q).as_py().split()[:MOST_WORDS]), key=len, reverse=True)
    cost = len(model.catalogue) * (2 + 2 * len(words)) / 1e5
    return await service.scheduler.run(caller, cost, lambda: _found(model, visible, words, limit))


def _found(model: Model, visible: Visible, words: list[str], limit: int) -> SearchResults:
    labels, popular = model.rules.labels(visible), model.choices.popular
    rows: list[int] = []
    for part in spans(len(popular), 2**13):
        among, items = labels[part], popular[part]
        for word in words:
            matches = pc.match_substring(among, word)
            among, items = among.filter(matches), items[as_mask(matches)]
        if len(rows := rows + items[:limit].tolist()) >= limit:
            break
    names = model.catalogue.names(visible)
    found = model.catalogue.fields(rows[:limit], names, visible)
    return SearchResults(
        fields=names, items=[Found(item_id=f.pop("item_id"), fields=f) for f in found]
    )
