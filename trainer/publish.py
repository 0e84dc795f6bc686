"""Assemble a model version and make it the current one."""

from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from easerve.errors import ModelError
from easerve.model.catalogue import Catalogue
from easerve.model.manifest import Manifest
from easerve.model.version import Model
from easerve.registry import Registry, version_name
from easerve.state.database import Database
from easerve.state.documents import store_recipe
from trainer.dataset import Dataset
from trainer.read.ids import places_in
from trainer.recipe import Recipe
from trainer.training import Fitted


def assemble(recipe: Recipe, data: Dataset, fitted: Fitted, last_event: int) -> Model:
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


def publish(model: Model, recipe: Recipe, registry: Registry, database: Database) -> Manifest:
    manifest = registry.publish(model)
    store_recipe(database, recipe.model_dump(mode="json"))
    if not recipe.sample:
        _remove_samples(registry)
    return manifest


def _remove_samples(registry: Registry) -> None:
    """Once there is real data, nothing may lead back to the sample shop."""
    for version in registry.versions():
        with suppress(ModelError):
            if registry.manifest(version).sample:
                registry.remove(version)
