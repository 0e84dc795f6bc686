"""A generated outdoor and home shop, for trying easerve without any data."""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from trainer.recipe import Reading, Recipe

# Within a category, people tend to buy products in this order. Each has a typical price.
RANGES = {
    "Coffee": {"Grinder": 60, "Kettle": 45, "Dripper": 20, "Filters": 6, "Beans": 14, "Mug": 12},
    "Camping": {"Tent": 220, "Sleeping Bag": 110, "Mat": 55, "Stove": 60, "Lantern": 25},
    "Running": {"Shoes": 110, "Socks": 12, "Shorts": 30, "Jacket": 85, "Head Torch": 35},
    "Cycling": {"Helmet": 70, "Lights": 30, "Lock": 40, "Pump": 25, "Pannier": 65},
    "Baking": {"Mixing Bowl": 18, "Scales": 22, "Loaf Tin": 14, "Whisk": 8, "Apron": 20},
    "Garden": {"Trowel": 12, "Gloves": 9, "Seed Tray": 7, "Watering Can": 24, "Shears": 28},
    "Desk": {"Notebook": 11, "Fountain Pen": 38, "Ink": 9, "Lamp": 52, "Organiser": 26},
    "Yoga": {"Yoga Mat": 42, "Block": 13, "Strap": 9, "Bolster": 39, "Leggings": 48},
}
BRANDS = {"Alder": 0.7, "Brightwell": 0.9, "Corvid": 1.0, "Dunmore": 1.3, "Elmstead": 1.7}
STYLES = ("Classic", "Compact", "Pro", "Everyday", "Heritage")
CUSTOMERS = 3000


def write_sample(folder: Path) -> Recipe:
    """Write `products.csv` and `orders.csv`, and return the recipe that trains on them."""
    random = np.random.default_rng(0)
    products = [
        (f"{brand} {random.choice(STYLES)} {product}", brand, category, int(price * markup) + 0.95)
        for category, prices in RANGES.items()
        for product, price in prices.items()
        for brand, markup in BRANDS.items()
    ]
    ids = [title.lower().replace(" ", "-") for title, *_ in products]
    folder.mkdir(parents=True, exist_ok=True)
    _write(
        folder / "products.csv",
        [("item_id", "title", "brand", "category", "price")]
        + [(item_id, *product) for item_id, product in zip(ids, products, strict=True)],
    )
    shelves = np.split(
        np.reshape(ids, (-1, len(BRANDS))), np.cumsum([len(r) for r in RANGES.values()])[:-1]
    )
    orders = [
        (f"customer-{number}", item_id, moment.isoformat(timespec="seconds"))
        for number in range(CUSTOMERS)
        for item_id, moment in _purchases(shelves, random)
    ]
    _write(folder / "orders.csv", [("user_id", "item_id", "timestamp"), *orders])
    return Recipe(
        interactions=str(folder / "orders.csv"),
        reading=Reading(items=str(folder / "products.csv")),
        sample=True,
    )


def _purchases(
    shelves: list[np.ndarray], random: np.random.Generator
) -> list[tuple[str, datetime]]:
    """One customer works through a few hobbies, mostly with one brand."""
    favourite = random.binomial(len(BRANDS) - 1, 0.4)
    purchases = []
    for hobby in random.choice(len(shelves), random.integers(1, 4), replace=False):
        moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=random.uniform(0, 300))
        for brands in shelves[hobby]:
            if random.random() < 0.6:
                brand = favourite if random.random() < 0.65 else random.integers(len(BRANDS))
                moment += timedelta(days=random.choice([0, random.uniform(1, 12)]))
                purchases.append((str(brands[brand]), moment))
    return purchases


def _write(path: Path, rows: list[tuple[object, ...]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
