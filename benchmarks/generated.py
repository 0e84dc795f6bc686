"""Generated interactions of a chosen shape, for sizes that the public data does not reach."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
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
    "small": Shape(2000, 500, 20_000, 0.7, 10, 10),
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


def products(count: int) -> pa.Table:
    """Generated titles, brands and prices."""
    random = np.random.default_rng(0)
    words = ["".join(letters) for letters in random.choice(list("aeioubdklmnrst"), (5000, 6))]
    titles = [" ".join(words[w] for w in row) for row in random.integers(5000, size=(count, 4))]
    brands = [f"brand-{n}" for n in random.integers(50, size=count)]
    prices = random.uniform(1, 100, count).round(2)
    return pa.table(
        {"item_id": np.arange(count), "title": titles, "brand": brands, "price": prices}
    )


def items_file(count: int, folder: Path) -> Path:
    pq.write_table(products(count), path := folder / f"items-{count}.parquet")
    return path


def shop_files(name: str, folder: Path) -> tuple[Path, Path]:
    """A year's orders of about three lines each, and the products, as CSV."""
    random, (users, items) = np.random.default_rng(1), pairs(SHAPES[name], seed=1)
    counts = np.bincount(users) // 3 + 1  # of each user's orders
    orders = (np.cumsum(counts) - counts)[users] + random.integers(counts[users])
    times = int(time.time()) - random.integers(365 * 86400, size=counts.sum())
    listed = products(SHAPES[name].items)
    lines = {
        "order_id": orders,
        "user_id": users + 1,
        "item_id": items,
        "timestamp": pa.array(times[orders], pa.timestamp("s")),
        "price": listed["price"].take(items),
    }
    paths = folder / f"shop-{name}-orders.csv", folder / f"shop-{name}-products.csv"
    for table, path in zip((pa.table(lines).sort_by("timestamp"), listed), paths, strict=True):
        arrow_csv.write_csv(table, path)
    return paths
