"""One training run, from the recipe to a published version."""

from contextlib import suppress
from dataclasses import replace

from easerve.errors import ModelError
from easerve.registry.manifest import Manifest
from easerve.registry.registry import Registry
from easerve.registry.releases import Releases
from easerve.registry.upgrade import ensure_catalogue
from easerve.registry.version import Version
from easerve.settings import Settings
from easerve.state.catalogue import read_head
from easerve.state.database import Database
from easerve.state.decisions import Attempt
from easerve.state.jobs import Job
from trainer.dataset.collected import Collected
from trainer.dataset.dataset import Dataset
from trainer.dataset.loading import load_dataset
from trainer.dataset.summary import summary
from trainer.models.kinds import KINDS, ModelKind
from trainer.models.similar import similar
from trainer.pool import open_pool
from trainer.progress import SILENT, Progress
from trainer.recipe import NO_ITEMS, Recipe
from trainer.release.catalogue import current_listing
from trainer.release.gate import catalogue_objections, items_file, objections
from trainer.release.orders import record_orders
from trainer.release.publish import Fits, Run, assemble, publish
from trainer.second_stage.learning import IntentReport
from trainer.source import HIDDEN
from trainer.tune.change import Change, change_since
from trainer.tune.conclusion import conclusion
from trainer.tune.plan import Planner, memory_for_rows
from trainer.tune.together import fit_together
from trainer.tune.training import Earlier, given_parameters, tune_and_fit
from trainer.tune.validation import Tuning


def train(
    recipe: Recipe, settings: Settings, progress: Progress = SILENT, forced: bool = False
) -> Manifest:
    """By a new recipe. `forced` passes the gate."""
    with Database(settings) as database:
        return _run(recipe, Run(Attempt()), settings, database, progress, forced)


def retrain(job: Job, settings: Settings, progress: Progress = SILENT) -> Manifest:
    """By the current version's recipe."""
    run = Run(Attempt(by_person=False), job)
    with Database(settings) as database:
        recipe = Recipe.restore(Releases(Registry(settings), database).recipe() or {})
        return _run(recipe, run, settings, database, progress, forced=False)


def _run(
    recipe: Recipe,
    run: Run,
    settings: Settings,
    database: Database,
    progress: Progress,
    forced: bool,
) -> Manifest:
    fitting, kind, registry = recipe.fitting, KINDS[recipe.fitting.model], Registry(settings)
    given = given_parameters([kind], fitting)
    min_users = int(given.get("min_users", 0)) or None
    with progress.stage("Reading"):
        ensure_catalogue(registry, database)
        recipe, run = _with_current_items(recipe, run, database)
        collected = Collected.read(database, settings.event_days, recipe.sample)
        memory, options = memory_for_rows(fitting), recipe.items_options
        data = load_dataset(
            recipe.interactions, recipe.reading, memory, collected, options, min_users
        )
    min_users = min_users or data.default_min_users
    progress.say("\n".join(summary(data, min_users)))
    if error := kind.nothing_to_learn(data, min_users):
        raise error
    # What cannot fit is refused here, before any work.
    seconds = Planner(kind, data, min_users, fitting).stage_seconds()
    change, known, known_together = Change(), None, None
    if run.job and not run.job.search:
        change, known, known_together = _still_suitable(registry, kind, data)
    # The smaller weights come first, so that S has the memory to itself.
    with progress.stage("Finding similar items"):
        alike = similar(data, min_users)
    with open_pool(fitting.scheduler) as pool:
        for_orders = fitting.model_copy(
            update={"second_stage": fitting.second_stage and kind.second_stage}
        )
        progress.expect_afterwards(seconds[-1] if known else sum(seconds))
        together = fit_together(data, min_users, for_orders, progress, pool, known_together)
        progress.expect_afterwards(0)
        fitted = tune_and_fit(kind, data, given, fitting, progress, pool, known)
    with progress.stage("Checking"):
        version = assemble(recipe, data, Fits(fitted, together, alike), collected, change)
        if not forced:
            version = _judged(version, registry, database)
    with progress.stage("Publishing"):
        if not version.manifest.rejected:  # a broken export would spoil the reports too
            record_orders(data, collected.secret, database)
        manifest = publish(version, recipe, registry, database, run)
    progress.say("\n".join(conclusion(fitted, manifest)))
    for purpose, location in (
        ("INTERACTIONS", recipe.interactions),
        ("ITEMS", recipe.reading.items),
    ):
        if HIDDEN in (location or "") and not getattr(settings, purpose.lower()):
            progress.say(
                f"A URL's secret is not stored. To retrain, set EASERVE_{purpose} to the URL."
            )
    progress.say(f"Published {manifest.version} in {settings.home}")
    return manifest


def _with_current_items(recipe: Recipe, run: Run, database: Database) -> tuple[Recipe, Run]:
    """A job reads the catalogue's own file. So does a person who loaded one and now names none."""
    if recipe.reading.items == NO_ITEMS:
        return recipe.with_items({**dict(recipe.reading), "items": None}), run
    with database.reading() as connection:
        current = read_head(connection).current
    if current is None or current.origin.sample or recipe.sample:
        return recipe, run
    origin = current.origin
    if origin.reading["items"] and (run.job or (origin.by_hand and not recipe.reading.items)):
        return recipe.with_items(origin.reading), run._replace(items_by_hand=origin.by_hand)
    return recipe, run


def _still_suitable(
    registry: Registry, kind: ModelKind, data: Dataset
) -> tuple[Change, Earlier | None, Earlier | None]:
    """What was searched for S and for `together`, unless it was on other data or found nothing."""
    with suppress(ModelError):
        manifest = (live := registry.load()).manifest
        is_tuned = manifest.tuning and manifest.intents and not kind.is_plain(manifest.parameters)
        if is_tuned and not (change := change_since(live, data)).needs_search:
            reports = {n: IntentReport.model_validate(one) for n, one in manifest.intents.items()}
            main, together = (
                Earlier(Tuning.model_validate(tuning), live.stages, reports, change.needs_check)
                if tuning
                else None
                for tuning in (manifest.tuning, manifest.together)
            )
            return change, main, together
    return Change(), None, None


def _judged(version: Version, registry: Registry, database: Database) -> Version:
    reasons = []
    with suppress(ModelError):  # with no model, or a damaged one, there is none to protect
        if not (live := registry.load()).manifest.sample:
            reasons += objections(version, live)
    if listing := current_listing(registry, database)[0]:
        file = items_file(version.manifest) or "the orders"
        reasons += catalogue_objections(version.listing, listing, file)
    return replace(version, manifest=version.manifest.model_copy(update={"rejected": reasons}))
