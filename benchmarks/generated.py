"""Generated interactions of a chosen shape, for sizes that the public data does not reach."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


@dataclass(frozen=True)
class Shape:
    users: int
    items: int
    draws: int  # picks before repeats are merged
    skew: float  # popularity falls as (rank + plateau) ** -skew
    plateau: int
    tastes: int  # groups of items; a user makes most picks within two of them


SHAPES = {
    # 117k users, 21k items and 9.1M pairs, three quarters of them in the top 1,000 items
    "ml-20m": Shape(117_000, 21_000, 14_900_000, 1.9, 155, 20),
    "100k": Shape(100_000, 100_000, 2_620_000, 0.7, 50, 500),
    "300k": Shape(300_000, 300_000, 7_860_000, 0.7, 150, 1500),
    "1m": Shape(1_000_000, 1_000_000, 26_200_000, 0.7, 500, 5000),
}


def pairs(shape: Shape, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Distinct (user, item) pairs, with long-tailed history lengths and popularity."""
    random = np.random.default_rng(seed)
    activity = random.lognormal(0, 1, shape.users)
    lengths = np.maximum(3, activity * shape.draws / activity.sum()).astype(np.int64)
    users = np.repeat(np.arange(shape.users), lengths)
    popularity = np.cumsum((np.arange(shape.items) + shape.plateau) ** -shape.skew)
    ranks = np.searchsorted(popularity, random.random(len(users)) * popularity[-1])
    liked = random.integers(shape.tastes, size=(shape.users, 2))
    taste = liked[users, random.integers(2, size=len(users))]
    within_taste = ranks - ranks % shape.tastes + taste
    ranks = np.where(random.random(len(users)) < 0.7, within_taste, ranks) % shape.items
    items = random.permutation(shape.items)[ranks]
    return np.divmod(np.unique(users * shape.items + items), shape.items)


def interactions_file(name: str, folder: Path) -> Path:
    """A Parquet file of that shape in `folder`, written on first use."""
    path = folder / f"generated-{name}.parquet"
    if not path.exists():
        users, items = pairs(SHAPES[name])
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"user_id": users, "item_id": items}), path)
    return path
