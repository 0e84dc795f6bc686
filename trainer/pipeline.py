"""One training run, from the recipe to a published version."""

from pathlib import Path

from easerve.model.manifest import Manifest
from trainer.dataset import load_dataset
from trainer.parameters import MIN_USERS, given_parameters
from trainer.plan import memory_for_rows
from trainer.pool import open_pool
from trainer.progress import SILENT, Progress
from trainer.publish import publish
from trainer.recipe import Recipe
from trainer.summary import summary
from trainer.training import Fitted, tune_and_fit


def train(recipe: Recipe, home: Path, progress: Progress = SILENT) -> Manifest:
    given = given_parameters([recipe.fitting.model], recipe.fitting)
    with progress.stage("Reading"):
        data = load_dataset(recipe.interactions, recipe.reading, memory_for_rows(recipe.fitting))
    progress.say("\n".join(summary(data, int(given.get("min_users", MIN_USERS)))))
    with open_pool(recipe.fitting.scheduler) as pool:
        fitted = tune_and_fit(recipe.fitting.model, data, given, recipe.fitting, progress, pool)
    with progress.stage("Publishing"):
        manifest = publish(home, recipe, data, fitted)
    _conclude(fitted, progress)
    progress.say(f"Published {manifest.version} in {home}")
    return manifest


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
