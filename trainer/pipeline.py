"""One training run, from the recipe to a published version."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from easerve.errors import ModelError
from easerve.model.manifest import Manifest
from easerve.model.version import Model
from easerve.registry import Registry
from easerve.settings import Settings
from easerve.state.database import Database
from trainer.dataset import Dataset, load_dataset
from trainer.gate import objections
from trainer.live import Collected
from trainer.parameters import MIN_USERS, given_parameters
from trainer.plan import memory_for_rows
from trainer.pool import open_pool
from trainer.progress import SILENT, Progress
from trainer.publish import assemble, publish
from trainer.recipe import Recipe
from trainer.summary import summary
from trainer.training import Fitted, tune_and_fit

MUCH_CHANGE = 0.25  # in the number of likes, after which parameters are searched afresh


class Occasion(NamedTuple):
    warm: bool = False  # start from the live model's parameters
    scheduled: bool = False
    forced: bool = False  # past the gate


BY_HAND = Occasion()


def train(
    recipe: Recipe, settings: Settings, progress: Progress = SILENT, occasion: Occasion = BY_HAND
) -> Manifest:
    fitting, registry = recipe.fitting, Registry(settings)
    given = given_parameters([fitting.model], fitting)
    with Database(settings) as database:
        with progress.stage("Reading"):
            collected = Collected.read(database, settings.event_days, recipe.sample)
            memory = memory_for_rows(fitting)
            data = load_dataset(recipe.interactions, recipe.reading, memory, collected)
        progress.say("\n".join(summary(data, int(given.get("min_users", MIN_USERS)))))
        earlier = _still_suitable(registry, recipe, data) if occasion.warm else None
        with open_pool(fitting.scheduler) as pool:
            known = earlier.parameters if earlier else None
            fitted = tune_and_fit(fitting.model, data, given, fitting, progress, pool, known)
        with progress.stage("Checking"):
            searched_on = earlier.searched_on if earlier else None
            model = assemble(recipe, data, fitted, collected.last_event, searched_on)
            if not occasion.forced:
                model = _judged(model, registry)
        with progress.stage("Publishing"):
            manifest = publish(model, recipe, registry, database, occasion.scheduled)
    _conclude(fitted, progress)
    progress.say(f"Published {manifest.version} in {settings.home}")
    return manifest


def _still_suitable(registry: Registry, recipe: Recipe, data: Dataset) -> Manifest | None:
    """The live version, if it was tuned by this recipe on about as much data."""
    with suppress(ModelError):
        if version := registry.current():
            live = registry.manifest(version)
            has_changed = (
                abs(data.item_users.sum() - live.searched_on) > MUCH_CHANGE * live.searched_on
            )
            if live.tuning and live.recipe == recipe.without_folders() and not has_changed:
                return live
    return None


def _judged(model: Model, registry: Registry) -> Model:
    try:
        live = registry.load()
    except ModelError:  # with none, or a damaged one, there is nothing to protect
        return model
    if live.manifest.sample:
        return model
    return replace(
        model, manifest=model.manifest.model_copy(update={"rejected": objections(model, live)})
    )


def _conclude(fitted: Fitted, progress: Progress) -> None:
    chosen = ", ".join(f"{name}={value:g}" for name, value in fitted.parameters.items() if value)
    progress.say(f"Model: {fitted.kind}, with {chosen}")
    if tuning := fitted.tuning:
        scores = {name: report.accuracy["ndcg@10"].mean for name, report in tuning.reports.items()}
        lifts = "".join(
            f", {scores['model'] / scores[name] - 1:+.0%} over {label}"
            for name, label in (("popularity", "popularity"), ("ease", "plain EASE"))
            if scores.get(name)
        )
        report = tuning.reports["model"]
        progress.say(
            f"Chosen in {len(tuning.trials)} trials on {tuning.users:,} users, "
            f"with data held out by: {tuning.split}\n"
            f"NDCG@10 there is {scores['model']:.4f}{lifts}\n"
            f"Their lists of {report.list_length} cover {report.coverage:.0%} of the catalogue"
        )
