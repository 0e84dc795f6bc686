"""`GET /fields`: what a filter can compare, and with which values."""

from difflib import get_close_matches
from typing import Annotated, Any

import pyarrow as pa
import pyarrow.compute as pc
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from app.access.routes import OPTIONAL_CREDENTIALS, caller_of
from app.http.problems import documented
from app.resources import resources
from easerve.catalogue.catalogue import Visible
from easerve.catalogue.fields import kind_of
from easerve.model import Model

MOST_VALUES, LONGEST_VALUE = 12, 80
MOST_COMPARED = 2000  # by spelling, which is too slow to offer without the key
router = APIRouter(tags=["items"], responses=documented(503))


class ItemField(BaseModel):
    name: str
    type: str = Field(description="text, list, number, date or boolean.")
    values: list[Any] = Field(
        description="Among available items: the commonest, or a number's or a date's two ends."
    )
    distinct: int


class ItemFields(BaseModel):
    fields: list[ItemField]


@router.get("/fields", openapi_extra=OPTIONAL_CREDENTIALS)
async def list_fields(request: Request) -> ItemFields:
    """The fields that this caller may use."""
    visible = resources(request).answering.visible_to(caller_of(request))
    names = resources(request).serving.require().catalogue.names(visible)[1:]
    return ItemFields(fields=[await get_field(request, name) for name in names])


@router.get("/fields/{name}", openapi_extra=OPTIONAL_CREDENTIALS)
async def get_field(
    request: Request,
    name: str,
    near: Annotated[str, Query(max_length=200, description="Give the values most like it.")] = "",
) -> ItemField:
    service, caller = resources(request), caller_of(request)
    model, visible = service.serving.require(), service.answering.visible_to(caller)
    cost = len(model.catalogue) / 1e4 + 2 * bool(near)
    return await service.scheduler.run(caller, cost, lambda: _field(model, name, visible, near))


def _field(model: Model, name: str, visible: Visible, near: str) -> ItemField:
    column = model.catalogue.column(name, visible)
    kind = kind_of(column.type)
    values = model.rules.once(("values", name, None), lambda: _by_frequency(column.whole, model))
    if kind in ("number", "date"):
        shown = list(pc.min_max(values).as_py().values()) if len(values) else []
    elif near and kind != "boolean":
        shown = _nearest(values, near, MOST_COMPARED * (visible is None))
    else:
        shown = [v for v in values[:MOST_VALUES].to_pylist() if len(str(v)) <= LONGEST_VALUE]
    return ItemField(name=name, type=kind, values=shown, distinct=len(values))


def _by_frequency(column: pa.Array, model: Model) -> pa.Array:
    values = column.take(model.choices.popular)
    counts = pc.value_counts(
        (values.flatten() if pa.types.is_list(values.type) else values).drop_null()
    )
    return counts.field("values").take(
        pc.array_sort_indices(counts.field("counts"), order="descending")
    )


def _nearest(values: pa.Array, text: str, compared: int) -> list[str]:
    """Itself, in any case; or else any of the commonest values that are spelled much like it."""
    values = values.filter(pc.less_equal(pc.utf8_length(values), max(LONGEST_VALUE, len(text))))
    same = values.filter(pc.equal(pc.utf8_lower(values), pc.utf8_lower(text)))
    others = {value.lower(): value for value in values[:compared].to_pylist()}
    close = () if len(same) else get_close_matches(text.lower()[:LONGEST_VALUE], others, cutoff=0.7)
    return [*same[:MOST_VALUES].to_pylist(), *(others[value] for value in close)]
