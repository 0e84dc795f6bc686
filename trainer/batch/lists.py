"""`easerve recommend`: a list for each customer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from easerve.arrays import Array, spans
from easerve.model import Model
from easerve.recommend.page import SOURCES, page_of
from easerve.recommend.placements import Placement
from easerve.recommend.query import Activity
from easerve.recommend.request import RecommendRequest
from trainer.batch.customers import Customers
from trainer.batch.output import as_cells, write_tables
from trainer.pool import Pool, local, ranked

ROWS_AT_ONCE = 2**18
_Part = tuple[Array, Array, Array]  # items, scores and sources, with a row for each customer


def write_lists(
    model: Model,
    customers: Customers,
    request: RecommendRequest,
    placement: Placement | None,
    out: Path,
    pool: Pool = local,
) -> None:
    query = model.resolve(request, placement=placement)
    cells = {
        name: as_cells(model.catalogue.columns[name].whole, out)
        for name in ("item_id", *query.fields)
    }
    item_ids, user_ids = cells.pop("item_id"), as_cells(customers.ids, out)
    columns = {
        "user_id": "string",
        "item_id": "string",
        "rank": "int32",
        "score": "float32",
        "source": "string",
    }
    fields = [
        (f"item_{name}" if name in columns else name, values.type) for name, values in cells.items()
    ]
    schema, sources = pa.schema([*columns.items(), *fields]), pa.array(SOURCES)
    if placement:
        parts = _placed(model, customers, request, placement)
    else:
        all_lists = ranked(
            model.pipelines[query.intent], customers.histories, query.limit, pool, customers.now
        )
        parts = ((items, scores, (scores == 0).astype(np.int8)) for items, scores in all_lists)

    def tables() -> Iterator[pa.Table]:
        pending, first = [], 0
        for items, scores, kinds in parts:
            filled = items >= 0
            (owners, places), listed = np.nonzero(filled), items[filled]
            own = user_ids.take(owners + first), item_ids.take(listed), places + 1, scores[filled]
            more = sources.take(kinds[filled]), *(values.take(listed) for values in cells.values())
            pending.append(pa.table([*own, *more], schema=schema))
            first += len(filled)
            if first == len(user_ids) or len(pending) * filled.size >= ROWS_AT_ONCE:
                yield pa.concat_tables(pending)  # of a good size for a Parquet row group
                pending = []

    write_tables(tables(), schema, out)


def _placed(
    model: Model, customers: Customers, request: RecommendRequest, placement: Placement
) -> Iterator[_Part]:
    """One customer at a time, as the service would answer them."""
    log, limit = customers.histories.log, placement.applied(request, has_key=True).limit
    for users in spans(len(log), 1024):
        shape = users.stop - users.start, limit
        items, scores, kinds = (
            np.full(shape, -1),
            np.zeros(shape, np.float32),
            np.zeros(shape, np.int8),
        )
        for row, user in enumerate(range(users.start, users.stop)):
            query = model.resolve(
                request, Activity(log.span(slice(user, user + 1))), None, placement
            )
            pipeline, demands = model.pipelines[query.intent], model.demands(query)
            lists = pipeline.run(query.history(), limit, demands, customers.now)
            for place, (item, score, source) in enumerate(page_of(lists, query)):
                items[row, place], scores[row, place] = item, score
                kinds[row, place] = SOURCES.index(source)
        yield items, scores, kinds
