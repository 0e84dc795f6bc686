"""The trainer's commands. Each imports what it runs, so that `--help` stays instant."""

import signal
import sys
from logging.config import dictConfig
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter, validators

from easerve import logs
from easerve.errors import SettingsError
from easerve.processes import end_with_parent
from easerve.recommend.intents import Intent
from easerve.settings import load_settings
from trainer.progress import Terminal
from trainer.recipe import (
    Fitting,
    FittingOptions,
    ItemsOptions,
    ItemsReadingOptions,
    Method,
    ModelName,
    Reading,
    ReadingOptions,
    Recipe,
    Solving,
    SolvingOptions,
)
from trainer.source import located

NO_READING, NO_FITTING, NO_SOLVING = Reading(), Fitting(), Solving()
NO_OPTIONS = ItemsOptions()
items = App(name="items", help="Refresh the catalogue without training, or undo that.")


def train(
    *interactions: str,
    reading: ReadingOptions = NO_READING,
    fitting: FittingOptions = NO_FITTING,
    force: bool = False,
    home: Path | None = None,
) -> None:
    """Train a model and publish it.

    Parameters
    ----------
    interactions
        Files with a user and an item on each row, a pattern of files, a URL or a database URL.
        Without any, the posted events and the items' tags are used.
    force
        Replace the current model even if the gate objects.
    home
        Where models and state live. Default: EASERVE_HOME, or ./.easerve.
    """
    from trainer import pipeline

    end_with_parent()
    recipe = Recipe(interactions=_one_source(interactions), reading=reading, fitting=fitting)
    pipeline.train(recipe, load_settings(home=home), Terminal(), force)


def check(*interactions: str, reading: ReadingOptions = NO_READING) -> None:
    """Show how the files would be read, without training.

    Parameters
    ----------
    interactions
        As for `train`.
    """
    from trainer.dataset.loading import load_dataset
    from trainer.dataset.summary import summary

    if (source := _one_source(interactions)) is None:
        raise SettingsError("Name a file of interactions to check.")
    data = load_dataset(source, reading, min_users=None)
    print(*summary(data, data.default_min_users), sep="\n")
    print(
        "Fields:", ", ".join(f"{field.name} ({field.type})" for field in data.listing.items.schema)
    )


def _one_source(locations: tuple[str, ...]) -> str | None:
    if len(locations) > 1 and any("://" in location for location in locations):
        raise SettingsError("Give several files, or one URL.")
    return located("interactions", "\n".join(locations)) or None


@items.command
def load(
    file: str,
    /,
    *,
    options: ItemsReadingOptions = NO_OPTIONS,
    force: bool = False,
    home: Path | None = None,
) -> None:
    """Replace the catalogue's items, stock and prices. The model stays as it is.

    Parameters
    ----------
    file
        As for `train --items`. Options that are left out stay as they were last given.
    force
        Load it even if the gate objects.
    home
        Where models and state live.
    """
    from trainer.release.catalogue import load_items

    load_items(located("items", file), options, load_settings(home=home), Terminal(), force)


@items.command
def undo(*, home: Path | None = None) -> None:
    """Go back to the catalogue as it was before the last load or training."""
    from trainer.release.catalogue import undo_items

    undo_items(load_settings(home=home), Terminal())


def recommend(
    histories: str | None = None,
    /,
    *,
    out: Path,
    intent: Intent | None = None,
    placement: str | None = None,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=1000))] | None = None,
    fields: tuple[str, ...] = (),
    users: str | None = None,
    scheduler: str | None = None,
    reading: ReadingOptions = NO_READING,
    home: Path | None = None,
) -> None:
    """Write a list for each customer. Posted events count too.

    Parameters
    ----------
    histories
        A file in the same form as the interactions. Default: the one that was trained on.
    out
        A .csv or .parquet file to write: user_id, item_id, rank, score, source and any fields.
    intent
        The question that the lists answer. Default: the placement's, or discover.
    placement
        A saved request to start from.
    limit
        Items for each user. Default: the placement's, or 10.
    fields
        Item fields to add, such as title,price.
    users
        A file of ids or e-mail addresses. Exactly these get a list.
    scheduler
        The address of a Dask scheduler to spread the scoring over, where there is no placement.
    home
        Where models and state live.
    """
    from easerve.loading import load
    from easerve.recommend.placements import find_placement
    from easerve.recommend.request import RecommendRequest
    from trainer.batch.customers import read_customers
    from trainer.batch.lists import write_lists
    from trainer.pool import open_pool

    model, settings, progress = load(home), load_settings(home=home), Terminal()
    names = [name.strip() for given in fields for name in given.split(",")]
    options: dict[str, Any] = {"intent": intent, "limit": limit, "fields": names}
    request = RecommendRequest.model_construct(**{k: v for k, v in options.items() if v})
    saved = find_placement(model.placements, placement)
    model.resolve(request, placement=saved)  # a wrong field is refused before any reading
    source = histories and located("interactions", histories)
    customers = read_customers(model, settings, source, reading, users, out, progress)
    with open_pool(scheduler) as pool, progress.stage("Scoring"):
        write_lists(model, customers, request, saved, out, pool)
    progress.say(f"Wrote lists for {len(customers.ids):,} users to {out}")


def audience(
    item_id: str,
    histories: str | None = None,
    /,
    *,
    out: Path,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 200,
    users: str | None = None,
    reading: ReadingOptions = NO_READING,
    home: Path | None = None,
) -> None:
    """Write the customers most likely to buy an item that they have not bought.

    Parameters
    ----------
    histories
        A file in the same form as the interactions. Default: the one that was trained on.
    out
        A .csv or .parquet file to write: user_id, rank, score.
    users
        A file of ids or e-mail addresses. Only these are considered.
    home
        Where models and state live.
    """
    from easerve.loading import load
    from trainer.batch.audience import item_named, write_audience
    from trainer.batch.customers import read_customers

    model, settings, progress = load(home), load_settings(home=home), Terminal()
    item, source = item_named(model, item_id), histories and located("interactions", histories)
    customers = read_customers(model, settings, source, reading, users, out, progress)
    progress.say(f"Wrote {write_audience(model, customers, item, limit, out):,} users to {out}")


def evaluate(
    interactions: str,
    /,
    *,
    model: tuple[ModelName, ...] = ("ease",),
    intent: Intent = "discover",
    test: Path | None = None,
    split: Method | None = None,
    metric: tuple[str, ...] = ("ndcg@10", "recall@20", "precision@20", "map@100"),
    train_share: Annotated[float, Parameter(validator=validators.Number(gt=0, lte=1))] = 1,
    json: Path | None = None,
    reading: ReadingOptions = NO_READING,
    solving: SolvingOptions = NO_SOLVING,
) -> None:
    """Compare models with popularity and item-kNN. Nothing is published.

    Parameters
    ----------
    interactions
        The data to train on, and to split unless there is --test.
    model
        A model to compare. Repeat it for more.
    intent
        The question to judge. For next and again, a repeat is a hit.
    test
        A file of held-out interactions.
    split
        How to hold data out. Default: by time, else the last item, else at random.
    metric
        ndcg, recall, capped-recall, precision or map, with a list length. Repeat it for more.
    train_share
        The share of the training users to learn from.
    json
        Also write every figure to this file.
    """
    from trainer.compare.comparison import Plan, compare
    from trainer.compare.tables import show

    if test and split:
        raise SettingsError("Give --test or --split, not both.")
    plan = Plan(model, metric, test or split, train_share, intent)
    comparison = compare(located("interactions", interactions), reading, solving, plan, Terminal())
    show(comparison)
    if json:
        json.write_text(comparison.model_dump_json(indent=2), encoding="utf-8")


def worker(*, train_first: bool = False, home: Path | None = None) -> None:
    """Run retraining jobs.

    Parameters
    ----------
    train_first
        Unless that is already done, first train on EASERVE_INTERACTIONS and EASERVE_ITEMS, or on
        the sample shop if they are not set and there is no model.
    home
        Where models and state live.
    """
    from trainer.jobs import first_training
    from trainer.jobs.worker import work

    settings = load_settings(home=home)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    end_with_parent()
    if train_first:
        first_training.train_first(settings)
    dictConfig(logs.CONFIG)
    work(settings)


def train_sample() -> None:
    from trainer import pipeline
    from trainer.sample import write_sample

    end_with_parent()
    settings = load_settings()
    pipeline.train(write_sample(settings.home / "sample"), settings, Terminal())


def run_job(job_id: str, /) -> None:
    from trainer.jobs import job

    end_with_parent()
    dictConfig(logs.CONFIG)
    job.run(job_id, load_settings())
