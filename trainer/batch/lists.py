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
from easerve.recommend.ranking import Masked
from easerve.recommend.request import RecommendRequest
from easerve.threads import in_threads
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
    """Each customer's request is resolved as the service would do it, and ranked with others."""
    log, common = customers.histories.log, model.resolve(request, placement=placement)
    pipeline, demands = model.pipelines[common.intent], model.demands(common)

    def part(users: slice) -> _Part:
        queries = [
            model.resolve(request, Activity(log.copy_of(user)), None, placement)
            for user in range(users.start, users.stop)
        ]
        own = demands._replace(
            masked=Masked.each([query.masked for query in queries]),
            beside=Masked.each([query.beside for query in queries]),
        )
        lists = pipeline.run(customers.histories.span(users), common.limit, own, customers.now)
        shape = len(queries), common.limit
        items, scores = np.full(shape, -1), np.zeros(shape, np.float32)
        kinds = np.zeros(shape, np.int8)
        for row, query in enumerate(queries):
            if page := page_of(lists, query, row):
                filled = row, slice(len(page))
                items[filled], scores[filled], sources = zip(*page, strict=True)
                kinds[filled] = list(map(SOURCES.index, sources))
        return items, scores, kinds

    return in_threads(part, spans(len(log), pipeline.scorer.batch))
