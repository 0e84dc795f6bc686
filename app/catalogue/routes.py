"""`GET` and `PATCH /items`."""

from typing import Any

from fastapi import Request
from pydantic import BaseModel, Field, ValidationError

from app.access.routes import keyed_router
from app.catalogue.edits import Edit, ItemEdit, apply_edits
from app.events.routes import Accepted
from app.problems import Problem, documented
from app.resources import resources
from easerve.model.request import Strict

router = keyed_router("items")


class Item(BaseModel):
    item_id: str
    available: bool = Field(description="Whether it can be recommended now.")
    hidden: bool
    fields: dict[str, Any]


class Edits(Strict):
    items: list[ItemEdit] = Field(min_length=1, max_length=1000)


@router.patch("/items", responses=documented(404))
def edit_items(request: Request, body: Edits) -> Accepted:
    """Change many items: all of them, or none."""
    service = resources(request)
    apply_edits(service.database, service.live.require(), body.items)
    service.live.read_changes()
    return Accepted(accepted=len(body.items))


@router.patch("/items/{item_id:path}", responses=documented(404))
def edit_item(request: Request, item_id: str, body: Edit) -> Item:
    """Hide an item, change its fields, or add it. The next request sees the change."""
    try:
        edit = ItemEdit(item_id=item_id, **dict(body))
    except ValidationError:
        raise _unknown() from None
    edit_items(request, Edits(items=[edit]))
    return get_item(request, item_id)


@router.get("/items/{item_id:path}", responses=documented(404))
def get_item(request: Request, item_id: str) -> Item:
    live = resources(request).live
    catalogue = live.require().catalogue
    row = catalogue.index.get(item_id)
    if row is None:
        raise _unknown()
    change = live.changes.get(catalogue.ids[row])
    return Item(
        item_id=catalogue.ids[row],
        available=bool(catalogue.available[row]),
        hidden=bool(change and change.hidden),
        fields=catalogue.fields([row], catalogue.items.column_names[1:], None)[0],
    )


def _unknown() -> Problem:
    return Problem(404, "unknown_item", "There is no item of that id.")
