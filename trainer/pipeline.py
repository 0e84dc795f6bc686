"""One training run, from the recipe to a published version."""

from easerve.model.manifest import Manifest
from easerve.registry import Registry
from easerve.settings import Settings
from easerve.state.database import Database
from trainer.dataset import load_dataset
from trainer.live import Collected
from trainer.parameters import MIN_USERS, given_parameters
from trainer.plan import memory_for_rows
from trainer.pool import open_pool
from trainer.progress import SILENT, Progress
from trainer.publish import assemble, publish
from trainer.recipe import Recipe
from trainer.summary import summary
from trainer.training import Fitted, tune_and_fit


def train(recipe: Recipe, settings: Settings, progress: Progress = SILENT) -> Manifest:
    fitting = recipe.fitting
    given = given_parameters([fitting.model], fitting)
    with Database(settings) as database:
        with progress.stage("Reading"):
            collected = Collected.read(database, settings.event_days, recipe.sample)
            memory = memory_for_rows(fitting)
            data = load_dataset(recipe.interactions, recipe.reading, memory, collected)
        progress.say("\n".join(summary(data, int(given.get("min_users", MIN_USERS)))))
        with open_pool(fitting.scheduler) as pool:
            fitted = tune_and_fit(fitting.model, data, given, fitting, progress, pool)
        with progress.stage("Publishing"):
            model = assemble(recipe, data, fitted, collected.last_event)
            manifest = publish(model, recipe, Registry(settings), database)
    _conclude(fitted, progress)
    progress.say(f"Published {manifest.version} in {settings.home}")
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
