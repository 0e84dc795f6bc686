"""`easerve audience`: the customers most likely to buy an item that they have not bought."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from easerve.activity.kinds import FROM_BROWSER
from easerve.arrays import Array, spans
from easerve.errors import SettingsError
from easerve.model import Model
from trainer.batch.customers import Customers
from trainer.batch.output import as_cells, write_tables


def item_named(model: Model, item_id: str) -> int:
    if item_id not in model.catalogue.index:
        raise SettingsError(f"There is no item {item_id!r}.")
    return model.catalogue.index[item_id]


def audience_of(model: Model, customers: Customers, item: int, limit: int) -> tuple[Array, Array]:
    """By the item's column of S. Whoever has viewed or carted it goes first."""
    pipeline = model.pipelines["similar" if model.scorer.solves else "discover"]
    histories, every = (
        pipeline.weigh(customers.histories),
        np.arange(len(model.catalogue), dtype=np.int32),
    )
    wanted, owners = np.array([item], np.int32), histories.owners
    column = np.concatenate(
        [pipeline.scorer.between(every[part], wanted) for part in spans(len(every), 2**16)]
    )
    scores = np.bincount(owners, histories.weights * column[histories.items, 0], len(histories))
    scores = scores.astype(float)  # bincount gives integers when there is nothing to count
    has_it = customers.histories.where(histories.items == item)
    is_done = (has_it.kinds % FROM_BROWSER <= model.version.stages.taking.target) | (
        has_it.weights <= 0
    )
    scores[has_it.owners] += np.ptp(scores, axis=0) * (1 + has_it.weights) if len(scores) else 0
    order = np.lexsort((-histories.lengths, -scores))
    order = order[~np.isin(order, has_it.owners[is_done])][:limit]
    return order, scores[order]


def write_audience(model: Model, customers: Customers, item: int, limit: int, out: Path) -> int:
    users, scores = audience_of(model, customers, item, limit)
    ids, ranks = (
        as_cells(customers.ids.take(users), out),
        np.arange(1, len(users) + 1, dtype=np.int32),
    )
    table = pa.table({"user_id": ids, "rank": ranks, "score": scores.astype(np.float32)})
    write_tables([table], table.schema, out)
    return len(users)
