"""`GET /search`: available items by the words of their titles."""

from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from app.access.routes import OPTIONAL_CREDENTIALS, caller_of
from app.http.problems import documented
from app.resources import resources
from easerve.arrays import Array
from easerve.catalogue.catalogue import Catalogue, Visible
from easerve.catalogue.search import MOST_WORDS, found_in
from easerve.model import Model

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
    """The item of that title or id, then those whose title has every word, by popularity."""
    service, caller = resources(request), caller_of(request)
    model, visible = service.serving.require(), service.answering.visible_to(caller)
    cost = len(model.catalogue) * (4 + 2 * min(MOST_WORDS, len(q.split()))) / 1e5
    return await service.scheduler.run(caller, cost, lambda: _results(model, visible, q, limit))


def _results(model: Model, visible: Visible, query: str, limit: int) -> SearchResults:
    names, items = model.catalogue.names(visible), model.choices.popular
    titles = model.rules.once(
        ("titles", visible), lambda: titles_of(model.catalogue, items, visible)
    )
    rows = matching(model.catalogue, items, titles, query, limit)
    found = model.catalogue.fields(rows, names, visible)
    return SearchResults(
        fields=names, items=[Found(item_id=f.pop("item_id"), fields=f) for f in found]
    )


def titles_of(catalogue: Catalogue, items: Array, visible: Visible) -> pa.Array:
    """An item whose title the caller cannot see goes by its id."""
    ids = catalogue.columns["item_id"]
    if "title" not in catalogue.names(visible) or catalogue.columns["title"].type != ids.type:
        return ids.words.take(items)
    titles = catalogue.columns["title"].words.take(items)
    return pc.coalesce(titles, ids.words.take(items)) if titles.null_count else titles


def matching(
    catalogue: Catalogue, items: Array, titles: pa.Array, query: str, limit: int
) -> list[int]:
    """An id counts only as a whole, since a part of one matches for no reason that shows."""
    exact, others = found_in(titles, query, limit)
    by_id = items[items == catalogue.index.get(query.strip(), -1)]
    rows = np.concatenate([items[exact], by_id, items[others]])
    return list(dict.fromkeys(rows.tolist()))[:limit]
