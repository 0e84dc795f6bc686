"""`GET` and `PATCH /items`."""

from typing import Any

from fastapi import Request
from pydantic import BaseModel, Field, ValidationError

from app.access.routes import keyed_router
from app.catalogue.edits import Change, ItemChange, store_changes
from app.http.bodies import Accepted
from app.http.problems import Problem, documented
from app.resources import resources
from easerve.recommend.request import Strict

router = keyed_router("items")


class Item(BaseModel):
    item_id: str
    available: bool = Field(description="Whether it can be recommended now.")
    hidden: bool
    fields: dict[str, Any]


class Changes(Strict):
    items: list[ItemChange] = Field(min_length=1, max_length=1000)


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
    return Item(
        item_id=catalogue.ids[row],
        available=bool(catalogue.available[row]),
        hidden=bool(catalogue.hidden[row]),
        fields=catalogue.fields([row], catalogue.names(None)[1:], None)[0],
    )


def _unknown() -> Problem:
    return Problem(404, "unknown_item", "There is no item of that id.")
