"""Score a file of histories with a published model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from easerve.compiled import spans
from easerve.errors import SettingsError
from easerve.model.histories import Histories
from easerve.model.version import Model
from trainer.progress import Progress
from trainer.read.interactions import Interactions, read_interactions
from trainer.read.log import log_of, merged
from trainer.recipe import Reading

SCHEMA = pa.schema(
    {"user_id": pa.string(), "item_id": pa.string(), "rank": pa.int32(), "score": pa.float32()}
)
ROWS_AT_ONCE = 2**20


def score_file(
    model: Model, source: Path, reading: Reading, limit: int, out: Path, progress: Progress
) -> None:
    if out.suffix not in (".csv", ".parquet"):
        raise SettingsError("--out must end in .csv or .parquet.")
    if out.exists() and source.exists() and out.samefile(source):
        raise SettingsError("--out would overwrite the histories. Choose another file.")
    rows = read_interactions(source, reading, judged=False)
    progress.say(str(rows.tally))
    histories = _known_histories(model, rows, progress)
    as_csv = out.suffix == ".csv"
    user_ids, item_ids = rows.user_ids, model.catalogue.items["item_id"].combine_chunks()
    if as_csv:
        user_ids, item_ids = _inert(user_ids), _inert(item_ids)
    draft = out.with_name(f".{out.name}.part")
    try:
        writer = arrow_csv.CSVWriter if as_csv else pq.ParquetWriter
        with progress.stage("Scoring"), writer(str(draft), SCHEMA) as file:
            for table in _tables(model, histories, limit, user_ids, item_ids, progress):
                file.write_table(table)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
    progress.say(f"Wrote lists for {len(histories):,} users to {out}")


def _known_histories(model: Model, rows: Interactions, progress: Progress) -> Histories:
    index = model.catalogue.index
    numbers = np.array([index.get(item_id, -1) for item_id in rows.item_ids.to_pylist()], np.int32)
    if (unknown := rows.item_ids.filter(numbers < 0)).to_pylist():
        progress.say(f"{len(unknown):,} items are unknown to the model, such as {unknown[0]}.")
    log = log_of(rows.users, numbers[rows.items], rows.weights, rows.times, len(rows.user_ids))
    return merged(log.where(log.items >= 0), len(model.catalogue))


def _tables(
    model: Model,
    histories: Histories,
    limit: int,
    user_ids: pa.Array,
    item_ids: pa.Array,
    progress: Progress,
) -> Iterator[pa.Table]:
    for users in spans(len(histories), max(1, ROWS_AT_ONCE // limit)):
        lists = model.ranker.rank(histories.span(users), limit)
        filled = lists.items >= 0
        owners, places = np.nonzero(filled)
        columns = user_ids.take(owners + users.start), item_ids.take(lists.items[filled])
        yield pa.table([*columns, places + 1, lists.scores[filled]], schema=SCHEMA)
        progress.advance(users.stop / len(histories))


def _inert(ids: pa.Array) -> pa.Array:
    """An apostrophe before any id that a spreadsheet would run as a formula."""
    is_integer = pc.match_substring_regex(ids, r"^-\d+$")
    return pc.if_else(is_integer, ids, pc.replace_substring_regex(ids, r"^([=+@\t\r-])", r"'\1"))
