"""Check the changes that a caller sends against the catalogue, and store them as edits."""

import time
from typing import Annotated

from pydantic import Field, StrictBool

from app.http.bodies import StoredId
from app.http.problems import Problem
from easerve.catalogue.catalogue import Catalogue
from easerve.catalogue.edits import Edit
from easerve.catalogue.fields import kind_of_value, stored
from easerve.recommend.request import Strict
from easerve.state.catalogue import edit_items
from easerve.state.database import Database

Text = Annotated[str, Field(max_length=10_000)]
Value = StrictBool | Annotated[float, Field(strict=True)] | Text | list[Text] | None


class Change(Strict):
    hidden: bool | None = None
    fields: dict[Annotated[str, Field(pattern=r"^\w{1,100}$")], Value] = Field(
        default_factory=dict,
        max_length=100,
        description="null takes a change back. A new item needs a title.",
        examples=[{"price": 39.95, "stock": 0}],
    )


class ItemChange(Change):
    item_id: StoredId


def store_changes(database: Database, catalogue: Catalogue, changes: list[ItemChange]) -> None:
    now, kinds = time.time(), dict[str, str]()
    variants = catalogue.listing.variants_among([str(change.item_id) for change in changes])
    by_item: dict[str, list[ItemChange]] = {}
    for change in changes:
        _check(change, catalogue, kinds)
        row = catalogue.index.get(given := str(change.item_id))
        by_item.setdefault(given if row is None else catalogue.ids[row], []).append(change)

    def edited(item_id: str, edit: Edit) -> Edit:
        for change in by_item[item_id]:
            edit = edit.changed(
                change.hidden, change.fields, variants.get(str(change.item_id)), now
            )
        is_listed = catalogue.is_listed(catalogue.index.get(item_id, len(catalogue)))
        gives_title = any(change.fields.get("title") for change in by_item[item_id])
        is_added = "title" in edit.fields and (edit.added or (gives_title and not is_listed))
        return edit._replace(added=is_added)

    edit_items(database, list(by_item), edited)


def _check(edit: ItemChange, catalogue: Catalogue, kinds: dict[str, str]) -> None:
    if str(edit.item_id) not in catalogue.index and not edit.fields.get("title"):
        detail = f"There is no item {edit.item_id!r}. To add it, give its fields, with a title."
        raise Problem(404, "unknown_item", detail)
    for name, value in edit.fields.items():
        if name == "item_id":
            raise Problem(422, "invalid_field", "An item's id cannot be changed.")
        if value is not None:
            kind = kinds.setdefault(name, catalogue.kind_of(name) or kind_of_value(value))
            if stored(value, kind) is None:
                detail = f"{name} of {edit.item_id!r} must be of type {kind}, as on other items."
                raise Problem(422, "invalid_field", detail)
