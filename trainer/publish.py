"""Assemble a model version and make it the current one."""

from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from easerve.errors import EaserveError, RejectedError
from easerve.model.catalogue import Catalogue
from easerve.model.manifest import Manifest
from easerve.model.version import Model
from easerve.registry import Registry
from easerve.registry.releases import Releases
from easerve.registry.versions import version_name
from easerve.state.database import Database
from easerve.state.documents import propose_recipe
from trainer.dataset import Dataset
from trainer.read.ids import places_in
from trainer.recipe import Recipe
from trainer.training import Fitted


def assemble(
    recipe: Recipe, data: Dataset, fitted: Fitted, last_event: int, searched_on: int | None
) -> Model:
    now = datetime.now(UTC)
    manifest = Manifest(
        version=version_name(now),
        trained_at=now,
        sample=recipe.sample,
        counts={
            "users": len(data.histories),
            "items": data.item_count,
            "interactions": int(data.item_users.sum()),
            "tags": sum(column.matrix.shape[0] for column in data.tags),
        },
        reading=[asdict(tally) for tally in data.tallies],
        newest_interaction=_newest(data, now),
        searched_on=searched_on or int(data.item_users.sum()),
        last_event=last_event,
        event_weights=recipe.reading.event_weights(),
        items_as_of=data.items_as_of,
        recipe=recipe.without_folders(),
        kind=fitted.kind,
        solver=fitted.solver,
        parameters=fitted.parameters,
        metrics=fitted.tuning.metrics if fitted.tuning else {},
        tuning=fitted.tuning.model_dump(mode="json") if fitted.tuning else None,
    )
    products = places_in(data.items["item_id"], pa.array(data.aliases.values(), pa.string()))
    aliases = pa.table({"alias": pa.array(data.aliases, pa.string()), "item": products})
    listed = np.ones(data.item_count, bool) if data.listed is None else data.listed
    catalogue = Catalogue(data.items, aliases, listed, data.offered, data.popularity)
    assert data.user_keys is not None
    order = np.argsort(data.user_keys)
    histories = data.histories.take(order)
    return Model(manifest, fitted.ranker.scorer, catalogue, histories, data.user_keys[order])


def publish(
    model: Model, recipe: Recipe, registry: Registry, database: Database, scheduled: bool
) -> Manifest:
    """A rejected version is stored too, so that it can be looked at and promoted on purpose."""
    manifest = registry.add(model)
    try:
        if not scheduled:  # that one only repeats the recipe
            propose_recipe(database, manifest.version, recipe.model_dump(mode="json"))
        if manifest.rejected:
            raise RejectedError(manifest.version, manifest.rejected)
        Releases(registry, database).make_current(manifest.version, scheduled)
        for old in registry.manifests():
            if old.sample and not manifest.sample:  # nothing may lead back to the sample shop
                registry.remove(old.version)
    finally:
        with suppress(EaserveError, OSError):
            registry.prune()
    return manifest


def _newest(data: Dataset, now: datetime) -> float | None:
    past = data.log.times <= now.timestamp() + 86400
    return data.log.times.max(where=past, initial=0) if data.clock == "timestamp" else None
