"""Assemble a model version and make it the current one."""

from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from easerve.errors import ModelError
from easerve.model.catalogue import Catalogue
from easerve.model.histories import user_keys
from easerve.model.manifest import Manifest
from easerve.model.version import Model
from easerve.registry import Registry, version_name
from easerve.state.database import Database
from easerve.state.documents import store_recipe, user_secret
from trainer.dataset import Dataset
from trainer.read.ids import places_in
from trainer.recipe import Recipe
from trainer.training import Fitted


def publish(home: Path, recipe: Recipe, data: Dataset, fitted: Fitted) -> Manifest:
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
        recipe=recipe.without_folders(),
        kind=fitted.kind,
        solver=fitted.solver,
        parameters=fitted.parameters,
        metrics=fitted.tuning.metrics if fitted.tuning else {},
        tuning=fitted.tuning.model_dump(mode="json") if fitted.tuning else None,
    )
    products = places_in(data.items["item_id"], pa.array(data.aliases.values(), pa.string()))
    aliases = pa.table({"alias": pa.array(data.aliases, pa.string()), "item": products})
    catalogue = Catalogue(data.items, aliases, data.offered, data.popularity)
    registry = Registry(home)
    with Database(home) as database:
        keys = user_keys(data.user_ids.to_pylist(), user_secret(database))
        order = np.argsort(keys)
        model = Model(
            manifest, fitted.ranker.scorer, catalogue, data.histories.take(order), keys[order]
        )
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
