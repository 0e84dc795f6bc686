"""One training run, from the recipe to a published version."""

from functools import partial
from pathlib import Path

from easerve.model.manifest import Manifest
from trainer.dataset import Dataset, load_dataset
from trainer.models import DEFAULTS, check_parameters, fit
from trainer.progress import SILENT, Progress
from trainer.publish import publish
from trainer.recipe import Recipe, named_numbers
from trainer.solvers.exact import solve_exact
from trainer.solvers.weights import compacted


def train(recipe: Recipe, home: Path, progress: Progress = SILENT) -> Manifest:
    kind: str = recipe.fitting.model
    given = named_numbers("--set", recipe.fitting.set)
    check_parameters(kind, given)
    with progress.stage("Reading"):
        data = load_dataset(recipe.interactions, recipe.reading)
    if kind == "auto":
        kind = "cease" if data.tags else "ease"
    parameters = {**DEFAULTS[kind], **given}
    _describe(data, int(parameters["min_users"]), progress)
    with progress.stage(f"Fitting {kind}"):
        scorer = compacted(fit(kind, data, parameters, partial(solve_exact, progress=progress)))
    with progress.stage("Publishing"):
        manifest = publish(
            home, recipe, data, scorer, kind=kind, solver="exact", parameters=parameters
        )
    progress.say(f"Published {manifest.version} in {home}")
    return manifest


def _describe(data: Dataset, min_users: int, progress: Progress) -> None:
    for tally in data.tallies:
        progress.say(str(tally))
    progress.say(
        f"{len(data.log):,} users, {data.item_count:,} items, {data.item_users.sum():,} likes"
    )
    for column in data.tags:
        progress.say(f"  {column.name} ({column.role}): {column.matrix.shape[0]:,} tags")
    if rare := ((data.item_users > 0) & (data.item_users < min_users)).sum():
        progress.say(
            f"{rare:,} items have fewer than {min_users} users (min_users) "
            "and take part through their tags only."
        )
