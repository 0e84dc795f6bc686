"""The customers who can be named, each with all that the files and the posted events say of them.

A version holds only keyed hashes, so the names have to come from a file.
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.activity.histories import Histories
from easerve.activity.log import joined_logs
from easerve.activity.rule import histories_from
from easerve.activity.users import as_bytes, user_keys
from easerve.arrays import Array, as_mask
from easerve.clock import newest
from easerve.model import Model
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.recipes import recipe_of
from trainer.batch.output import check_output
from trainer.dataset.collected import Collected
from trainer.dataset.copies import without_copies
from trainer.dataset.matching import matched
from trainer.progress import Progress
from trainer.read.interactions import Interactions, read_interactions
from trainer.read.orders import BASKET_ROLES, GUEST
from trainer.read.user_list import read_user_list
from trainer.recipe import Reading, Recipe


class Customers(NamedTuple):
    ids: pa.Array
    histories: Histories
    now: float


def read_customers(
    model: Model,
    settings: Settings,
    source: str | None,
    reading: Reading,
    user_list: str | None,
    out: Path,
    progress: Progress,
) -> Customers:
    """Without a `source`, from the one that the model was trained on. `out` must be no input."""
    manifest = model.manifest
    with Database(settings) as database:
        collected = Collected.read(database, settings.event_days, manifest.sample)
        if source is None:
            recipe = Recipe.restore(recipe_of(database, manifest.version, manifest.recipe))
            source, reading = recipe.interactions, recipe.reading
    check_output(out, source, user_list, reading.items)
    rows = _rows(model, source, reading, progress) if source else None
    rows, posted, browsers, (people, users) = collected.joined(rows, manifest.event_weights)
    log = _log(model, rows)
    for events in (posted, browsers):
        if len(events.items):
            log = joined_logs(log, without_copies(_log(model, events), log))
    if user_list:
        ids = read_user_list(user_list, reading)
        keys = user_keys(ids.to_pylist(), collected.secret)
        is_kept = ~np.isin(keys, collected.erased)
        found = (people.find(key).user for key in as_bytes(keys[is_kept]))
        ids, chosen = (
            ids.filter(is_kept),
            np.array([-1 if u is None else users[u] for u in found], int),
        )
    else:
        chosen = _named(rows, progress)
        ids = rows.user_ids.take(chosen)
    latest = newest(log.times) if rows.clock == "timestamp" and len(log.times) else 0
    now = max(latest, model.context.today(time.time(), latest))
    return Customers(ids, histories_from(log.take_or_none(chosen)), now)


def _rows(model: Model, source: str, reading: Reading, progress: Progress) -> Interactions:
    manifest = model.manifest
    trained_on = [r["columns"]["item_id"] for r in manifest.reading if "item_id" in r["columns"]]
    trained = [f"{name}={weight}" for name, weight in manifest.event_weights.items()]
    reading = reading.model_copy(update={"event_weight": trained + reading.event_weight})
    rows = read_interactions(source, reading, needs_likes=False, item_columns=trained_on)
    rows = matched(rows, model.catalogue.listing)
    progress.say("\n".join(map(str, rows.tallies)))
    if len(unknown := rows.item_ids.filter(_numbers(model, rows) < 0)):
        progress.say(f"{len(unknown):,} items are unknown to the model, such as {unknown[0]}.")
    return replace(rows, orders=None)


def _numbers(model: Model, rows: Interactions) -> Array:
    index = model.catalogue.index
    return np.array([index.get(item_id, -1) for item_id in rows.item_ids.to_pylist()], np.int32)


def _log(model: Model, rows: Interactions) -> Histories:
    log = rows.log(_numbers(model, rows))
    return log.where(log.items >= 0)


def _named(rows: Interactions, progress: Progress) -> Array:
    has_name = as_mask(rows.user_ids.is_valid())
    if unnamed := np.count_nonzero(~has_name):
        progress.say(
            f"{unnamed:,} users are known only from events, whose ids are not stored. "
            "To include them, name all recipients with --users FILE."
        )
    if any(tally.columns.keys() & set(BASKET_ROLES) for tally in rows.tallies):
        is_guest = as_mask(pc.match_substring_regex(rows.user_ids, GUEST))
        if is_guest.any():
            progress.say(f"{is_guest.sum():,} guests have no address, and are left out.")
        has_name = has_name & ~is_guest
    return np.flatnonzero(has_name)
