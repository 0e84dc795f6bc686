"""Item changes made since training, laid over a model version."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from easerve.model.catalogue import Catalogue
from easerve.model.fields import FIXED_KINDS, TYPES, kind_of, kind_of_value, stored
from easerve.model.newcomers import WithNewcomers
from easerve.model.version import Model


class Change(BaseModel, frozen=True):
    hidden: bool = False
    fields: dict[str, tuple[Any, float]] = {}  # each value, and when it was set
    resembles: dict[str, float] = {}  # for an item that the model does not know: shares of others

    def fields_after(self, export_time: float) -> dict[str, Any]:
        """The values that the export is too old to overrule."""
        newer = {name: pair for name, pair in self.fields.items() if pair[1] > export_time}
        if "stock" in newer and newer["stock"][1] > newer.get("in_stock", (None, 0))[1]:
            newer["in_stock"] = newer["stock"][0] > 0, 0
        return {name: value for name, (value, _) in newer.items()}


def changed(model: Model, changes: Mapping[str, Change], revision: str) -> Model:
    if not changes:
        return replace(model, revision=revision)
    old = model.catalogue
    values = {i: change.fields_after(model.manifest.items_as_of) for i, change in changes.items()}
    added = [i for i, fields in values.items() if "title" in fields and i not in old.index]
    index = old.index | {i: n for n, i in enumerate(added, len(old))} if added else old.index
    known = {index[item_id]: item_id for item_id in changes if item_id in index}

    def grown(array: Any) -> Any:
        return np.append(array, np.zeros(len(added), array.dtype))

    listed, offered = grown(old.listed), grown(old.offered)
    for item, item_id in known.items():
        is_new = "title" in values[item_id] and not listed[item]
        offered[item] = (offered[item] or is_new) and not changes[item_id].hidden
    items = with_values(old.items, added, {item: values[i] for item, i in known.items()})
    catalogue = Catalogue(items, old.aliases, listed, offered, grown(old.popularity))
    vars(catalogue).update(ids=old.ids + added if added else old.ids, index=index)  # not rebuilt

    scorer = model.scorer
    newcomers = {item: changes[i].resembles for item, i in known.items() if not listed[item]}
    if added or any(newcomers.values()):
        scorer = WithNewcomers.of(scorer, newcomers, old.index, len(old), len(catalogue))
    return replace(model, scorer=scorer, catalogue=catalogue, revision=revision)


def with_values(items: pa.Table, added: list[str], values: dict[int, dict[str, Any]]) -> pa.Table:
    """With a row for each added id, and then these rows' values in place of their own."""
    if added:
        items = pa.concat_tables([items, pa.table({"item_id": added})], promote_options="default")
    columns = dict(zip(items.column_names, items.columns, strict=True))
    by_name: dict[str, dict[int, Any]] = {}
    for row, fields in values.items():
        for name, value in fields.items():
            by_name.setdefault(name, {})[row] = value
    for name, given in by_name.items():
        kind = kind_in(items, name) or kind_of_value(next(iter(given.values())))
        fitting = {row: v for row, value in given.items() if (v := stored(value, kind)) is not None}
        has_it = name in columns and columns[name].type == TYPES[kind]
        old = columns[name].chunks if has_it else [pa.nulls(len(items), TYPES[kind])]
        sources = np.arange(len(items))
        sources[list(fitting)] = len(items) + np.arange(len(fitting))
        new = pa.array(fitting.values(), TYPES[kind])
        columns[name] = pa.chunked_array([*old, new]).take(sources)
    return pa.table(columns).combine_chunks()


def kind_in(items: pa.Table, name: str) -> str | None:
    return FIXED_KINDS.get(name, kind_of(items[name].type) if name in items.column_names else None)
