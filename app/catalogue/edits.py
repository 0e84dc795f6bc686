"""Check edits of items against the live catalogue, and store them."""

import time
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool

from app.events.routes import StoredId
from app.problems import Problem
from easerve.model.changes import Change, kind_in, with_values
from easerve.model.fields import kind_of_value, stored
from easerve.model.newcomers import resemblances
from easerve.model.request import Strict
from easerve.model.version import Model
from easerve.state.changes import change_items
from easerve.state.database import Database

Text = Annotated[str, Field(max_length=10_000)]
Value = StrictBool | Annotated[float, Field(strict=True)] | Text | list[Text] | None


class Edit(Strict):
    hidden: bool | None = None
    fields: dict[Annotated[str, Field(pattern=r"^\w{1,100}$")], Value] = Field(
        default_factory=dict,
        max_length=100,
        description="null takes a change back. A new item needs a title.",
        examples=[{"price": 39.95, "stock": 0}],
    )


class ItemEdit(Edit):
    item_id: StoredId


def apply_edits(database: Database, model: Model, edits: list[ItemEdit]) -> None:
    catalogue, now = model.catalogue, time.time()
    by_item: dict[str, list[ItemEdit]] = {}
    kinds: dict[str, str] = {}
    for edit in edits:
        _check(edit, model, kinds)
        row = catalogue.index.get(str(edit.item_id))
        by_item.setdefault(str(edit.item_id) if row is None else catalogue.ids[row], []).append(
            edit
        )
    mixes = _mixes(model, by_item)

    def edited(item_id: str, change: Change) -> Change:
        hidden, fields = change.hidden, dict(change.fields)
        for edit in by_item[item_id]:
            hidden = hidden if edit.hidden is None else edit.hidden
            fields |= {name: (value, now) for name, value in edit.fields.items()}
        fields = {name: pair for name, pair in fields.items() if pair[0] is not None}
        return Change(hidden=hidden, fields=fields, resembles=mixes.get(item_id, change.resembles))

    change_items(database, list(by_item), edited)


def _check(edit: ItemEdit, model: Model, kinds: dict[str, str]) -> None:
    if str(edit.item_id) not in model.catalogue.index and not edit.fields.get("title"):
        detail = f"There is no item {edit.item_id!r}. To add it, give its fields, with a title."
        raise Problem(404, "unknown_item", detail)
    for name, value in edit.fields.items():
        if name == "item_id":
            raise Problem(422, "invalid_field", "An item's id cannot be changed.")
        if value is not None:
            kind = kinds.setdefault(
                name, kind_in(model.catalogue.items, name) or kind_of_value(value)
            )
            if stored(value, kind) is None:
                detail = f"{name} of {edit.item_id!r} must be of type {kind}, as on other items."
                raise Problem(422, "invalid_field", detail)


def _mixes(model: Model, by_item: dict[str, list[ItemEdit]]) -> dict[str, dict[str, float]]:
    """What each item that training did not list now resembles."""
    catalogue = model.catalogue
    added = [item_id for item_id in by_item if item_id not in catalogue.index]
    rows = {i: catalogue.index[i] for i in by_item if i in catalogue.index}
    rows = {i: row for i, row in rows.items() if not catalogue.listed[row]}
    rows |= {item_id: row for row, item_id in enumerate(added, len(catalogue))}
    values: dict[int, dict[str, Any]] = {
        row: {n: v for edit in by_item[i] for n, v in edit.fields.items() if v is not None}
        for i, row in rows.items()
    }
    if not any(isinstance(v, str | list) for fields in values.values() for v in fields.values()):
        return {}
    among = np.append(catalogue.listed & (catalogue.popularity > 0), np.zeros(len(added), bool))
    found = resemblances(with_values(catalogue.items, added, values), list(rows.values()), among)
    return dict(zip(rows, found, strict=True))
