"""`GET` and `PATCH /items`."""

import time
from typing import Annotated, Any

import numpy as np
from fastapi import Query, Request
from pydantic import BaseModel, Field, ValidationError

from app.access.routes import keyed_router
from app.catalogue.edits import Change, ItemChange, store_changes
from app.catalogue.search import matching, titles_of
from app.http.bodies import Accepted
from app.http.problems import Problem, documented
from app.resources import resources
from easerve.catalogue.catalogue import Catalogue
from easerve.catalogue.filters import mask_of
from easerve.recommend.request import Fields, Filter, Strict

router = keyed_router("items")


class Item(BaseModel):
    item_id: str
    available: bool = Field(description="Whether it can be recommended now.")
    hidden: bool
    fields: dict[str, Any]


class Changes(Strict):
    items: list[ItemChange] = Field(min_length=1, max_length=1000)


class ItemsParameters(Strict):
    q: str = Field("", max_length=200, description="As for /search.")
    filter: Filter | None = None
    available: bool | None = None
    hidden: bool | None = None
    fields: Fields = Field([], description="Default: all.")
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0)


class ItemList(BaseModel):
    total: int = Field(description="How many match, on all pages.")
    items: list[Item]


@router.get("/items")
def list_items(request: Request, given: Annotated[ItemsParameters, Query()]) -> ItemList:
    """The catalogue, hidden and sold-out items included."""
    catalogue = resources(request).serving.require().catalogue
    matches = (np.arange(len(catalogue)) < len(catalogue.listing)) | catalogue.added
    if given.filter:
        matches &= mask_of(
            given.filter, lambda name: catalogue.column(name, None).whole, time.time()
        )
    for wanted, states in (
        (given.available, catalogue.available),
        (given.hidden, catalogue.hidden),
    ):
        if wanted is not None:
            matches &= states == wanted
    rows = np.flatnonzero(matches)
    if given.q:
        rows = np.array(
            matching(catalogue, rows, titles_of(catalogue, rows, None), given.q, len(rows))
        )
    page = rows[min(given.offset, len(rows)) :][: given.limit].tolist()
    return ItemList(total=len(rows), items=_items(catalogue, page, given.fields))


@router.patch("/items", responses=documented(404))
def edit_items(request: Request, body: Changes) -> Accepted:
    """Change many items: all of them, or none."""
    service = resources(request)
    store_changes(service.database, service.serving.require().catalogue, body.items)
    service.serving.read_catalogue()
    return Accepted(accepted=len(body.items))


@router.patch("/items/{item_id:path}", responses=documented(404))
def edit_item(request: Request, item_id: str, body: Change) -> Item:
    """Hide an item, change its fields, or add it. The next request sees the change."""
    try:
        edit = ItemChange(item_id=item_id, **dict(body))
    except ValidationError:
        raise _unknown() from None
    edit_items(request, Changes(items=[edit]))
    return get_item(request, item_id)


@router.get("/items/{item_id:path}", responses=documented(404))
def get_item(request: Request, item_id: str) -> Item:
    catalogue = resources(request).serving.require().catalogue
    row = catalogue.index.get(item_id)
    if row is None or (row >= len(catalogue.listing) and not catalogue.added[row]):
        raise _unknown()
    return _items(catalogue, [row], [])[0]


def _items(catalogue: Catalogue, rows: list[int], names: list[str]) -> list[Item]:
    all_fields = catalogue.fields(rows, names or catalogue.names(None)[1:], None)
    return [
        Item(
            item_id=catalogue.ids[row],
            available=bool(catalogue.available[row]),
            hidden=bool(catalogue.hidden[row]),
            fields=fields,
        )
        for row, fields in zip(rows, all_fields, strict=True)
    ]


def _unknown() -> Problem:
    return Problem(404, "unknown_item", "There is no item of that id.")
