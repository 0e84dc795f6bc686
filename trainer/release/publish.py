"""Assemble a model version and make it the current one."""

from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import NamedTuple

from easerve.activity.habits import shortened
from easerve.catalogue.tag_index import TagIndex
from easerve.errors import CancelledError, EaserveError, RejectedError
from easerve.recommend.intents import MAIN
from easerve.registry.erasure import scrub
from easerve.registry.manifest import Manifest
from easerve.registry.registry import Registry, version_name
from easerve.registry.releases import Releases
from easerve.registry.upgrade import origin_of
from easerve.registry.version import Version
from easerve.scoring.scorer import Scorer
from easerve.state.database import Database
from easerve.state.decisions import Attempt
from easerve.state.experiments import versions_in_arms
from easerve.state.jobs import Job
from easerve.state.recipes import forget_recipes, record_recipe, without_folders
from trainer.dataset.collected import Collected
from trainer.dataset.dataset import Dataset
from trainer.dataset.summary import findings
from trainer.recipe import Recipe
from trainer.tune.change import Change
from trainer.tune.training import Fitted


class Run(NamedTuple):
    """Why a version is being trained."""

    attempt: Attempt
    job: Job | None = None
    items_by_hand: bool = False  # its items file is the one that `easerve items load` named


class Fits(NamedTuple):
    main: Fitted
    together: Fitted | None
    similar: Scorer | None


def assemble(
    recipe: Recipe, data: Dataset, fits: Fits, collected: Collected, change: Change
) -> Version:
    (fitted, together, similar), listing = fits, data.listing
    scorers = {MAIN: fitted.scorer} | ({"similar": similar} if similar else {})
    stages, reports = fitted.stages, fitted.intents
    if together:
        scorers["together"] = together.scorer
        stages, reports = stages | together.stages, reports | together.intents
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
        findings=list(findings(data, int(fitted.parameters["min_users"]))),
        newest_interaction=data.end or None,
        change_since_search=change.since_search,
        change_since_check=0 if change.needs_check else change.since_check,
        last_event=collected.last_event,
        event_weights=recipe.reading.event_weights(),
        items_as_of=collected.read_at,
        recipe=without_folders(recipe.stored()),
        kind=fitted.kind,
        solver=fitted.solver,
        parameters=fitted.parameters,
        metrics=fitted.tuning.metrics if fitted.tuning else {},
        tuning=fitted.tuning.model_dump(mode="json") if fitted.tuning else None,
        intents={name: report.model_dump(mode="json") for name, report in reports.items()},
        together=together.tuning.model_dump(mode="json") if together and together.tuning else None,
    )
    # A new item is a mix of liked ones, unless there are too few likes for that.
    resembled = data.popularity + 1e-6 * (data.item_users.sum() < data.item_count)
    assert data.people
    assert data.items.tags
    people, users = data.people
    return Version(
        manifest,
        scorers,
        replace(listing, offered=listing.offered & ~data.stopped),
        data.popularity,
        data.buyers,
        data.excluded,
        TagIndex.of(data.all_tags, resembled * (listing.listed | listing.offered)),
        data.items.tags,
        shortened(data.whole_log).take(users),
        people,
        stages,
    )


def publish(
    version: Version, recipe: Recipe, registry: Registry, database: Database, run: Run
) -> Manifest:
    """A rejected version is stored too, so that it can be looked at and promoted on purpose."""
    manifest = registry.add(version)
    try:
        record_recipe(database, manifest.version, recipe.stored())
        scrub(registry, database)  # of anyone who was erased while it was being trained
        if manifest.rejected:
            raise RejectedError(manifest.version, manifest.rejected)
        origin = origin_of(manifest, database).model_copy(update={"by_hand": run.items_by_hand})
        Releases(registry, database).publish(version, origin, run.attempt, run.job)
        for old in registry.manifests():
            if old.sample and not manifest.sample:  # nothing may lead back to the sample shop
                registry.remove(old.version)
    except CancelledError:
        registry.remove(manifest.version)
        raise
    finally:
        with suppress(EaserveError, OSError):
            with database.reading() as connection:
                in_arms = versions_in_arms(connection)
            registry.prune(in_arms)
            forget_recipes(database, registry.versions())
    return manifest
