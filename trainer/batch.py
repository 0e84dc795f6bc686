"""Score a file of histories with a published model."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from easerve.activity.histories import Histories
from easerve.activity.rule import histories_from
from easerve.activity.users import user_keys
from easerve.arrays import Array
from easerve.clock import newest
from easerve.errors import SettingsError
from easerve.model import Model
from easerve.recommend.intents import Intent
from easerve.recommend.ranking import Lists
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.documents import user_secret
from easerve.state.erasures import erased_keys
from trainer.dataset.matching import matched
from trainer.dataset.people import people_among
from trainer.pool import Pool, local, ranked
from trainer.progress import Progress
from trainer.read.interactions import Interactions, read_interactions
from trainer.recipe import Reading

SCHEMA = pa.schema(
    {"user_id": pa.string(), "item_id": pa.string(), "rank": pa.int32(), "score": pa.float32()}
)
ROWS_AT_ONCE = 2**20


class Erased(NamedTuple):
    keys: Array
    secret: bytes

    @classmethod
    def read(cls, settings: Settings) -> "Erased | None":
        with Database(settings) as database:
            return cls(keys, user_secret(database)) if len(keys := erased_keys(database)) else None

    def left_out_of(self, rows: Interactions) -> Interactions:
        keys = user_keys(rows.user_ids.to_pylist(), self.secret)
        kept = people_among(keys, rows.addresses, self.secret, self.keys)[1] >= 0
        rows, numbers = rows.where(kept[rows.users]), np.cumsum(kept, dtype=np.int32) - 1
        return replace(rows, user_ids=rows.user_ids.filter(kept), users=numbers[rows.users])


def score_file(
    model: Model,
    source: str | Path,
    reading: Reading,
    limit: int,
    out: Path,
    progress: Progress,
    intent: Intent = "discover",
    pool: Pool = local,
    erased: Erased | None = None,
) -> None:
    if out.suffix not in (".csv", ".parquet"):
        raise SettingsError("--out must end in .csv or .parquet.")
    if out.resolve() == Path(source).resolve():
        raise SettingsError("--out would overwrite the histories. Choose another file.")
    trained_on = [
        r["columns"]["item_id"] for r in model.manifest.reading if "item_id" in r["columns"]
    ]
    trained = [f"{name}={weight}" for name, weight in model.manifest.event_weights.items()]
    reading = reading.model_copy(update={"event_weight": trained + reading.event_weight})
    rows = read_interactions(source, reading, needs_likes=False, item_columns=trained_on)
    rows = matched(rows, model.catalogue.listing)
    progress.say("\n".join(map(str, rows.tallies)))
    if erased:
        rows = erased.left_out_of(rows)
    histories = _known_histories(model, rows, progress)
    latest = newest(rows.times) if rows.clock == "timestamp" else 0
    now = max(latest, model.contexts[True].today(time.time(), latest))
    as_csv = out.suffix == ".csv"
    user_ids, item_ids = rows.user_ids, model.catalogue.columns["item_id"].whole
    if as_csv:
        user_ids, item_ids = _inert(user_ids), _inert(item_ids)
    draft = out.with_name(f".{out.name}.part")
    try:
        writer = arrow_csv.CSVWriter if as_csv else pq.ParquetWriter
        with progress.stage("Scoring"), writer(str(draft), SCHEMA) as file:
            lists = ranked(model.pipelines[intent], histories, limit, pool, now)
            for table in _tables(lists, user_ids, item_ids):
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
    log = rows.log(numbers)
    return histories_from(log.where(log.items >= 0))


def _tables(parts: Iterator[Lists], user_ids: pa.Array, item_ids: pa.Array) -> Iterator[pa.Table]:
    """The lists of consecutive users, as tables of a good size for a Parquet row group."""
    pending, first = [], 0
    for lists in parts:
        filled = lists.items >= 0
        owners, places = np.nonzero(filled)
        ids = user_ids.take(owners + first), item_ids.take(lists.items[filled])
        pending.append(pa.table([*ids, places + 1, lists.scores[filled]], schema=SCHEMA))
        first += len(filled)
        if first == len(user_ids) or len(pending) * filled.size >= ROWS_AT_ONCE:
            yield pa.concat_tables(pending)
            pending = []


def _inert(ids: pa.Array) -> pa.Array:
    """An apostrophe before any id that a spreadsheet would run as a formula."""
    is_integer = pc.match_substring_regex(ids, r"^-\d+$")
    return pc.if_else(is_integer, ids, pc.replace_substring_regex(ids, r"^([=+@\t\r-])", r"'\1"))
