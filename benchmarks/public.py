"""The public data sets' fixed splits, and a scorer's accuracy on them."""

from pathlib import Path

from easerve.arrays import Array
from easerve.recommend.choices import Choices
from easerve.recommend.pipeline import Items, Pipeline
from easerve.recommend.ranking import joined
from easerve.scoring.scorer import Scorer
from trainer.dataset.loading import load_dataset
from trainer.evaluate.metrics import hits_in, per_user
from trainer.evaluate.report import longest
from trainer.evaluate.splits import Split, from_file
from trainer.pool import local, ranked
from trainer.recipe import Reading


def fixed_split(folder: Path, with_items: bool = False) -> Split:
    items = folder / "items.parquet"
    reading = Reading(items=items if with_items and items.exists() else None)
    train = load_dataset(folder / "train.parquet", reading)
    return from_file(train, folder / "test.parquet", reading)


def accuracy(
    scorer: Scorer, split: Split, *metrics: str, among: Array | None = None
) -> list[float]:
    """With `among`, only those items are ranked and only they count."""
    train, held_out = split.train, split.held_out
    if among is not None:
        held_out = held_out.where(held_out.items < len(among))
        held_out = held_out.where(among[held_out.items])
    users = held_out.lengths.nonzero()[0]
    held_out = held_out.take(users)
    pipeline = Pipeline(
        scorer, Items(Choices.of(train.available if among is None else among, train.item_users))
    )
    lists = joined(ranked(pipeline, split.histories.take(users), longest(metrics), local))
    hits = hits_in(lists.items, held_out)
    return [per_user(name, hits, held_out.lengths).mean() for name in metrics]
