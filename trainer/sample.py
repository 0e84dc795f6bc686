"""A generated outdoor and home shop, for trying easerve without any data."""

import csv
from collections.abc import Iterator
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
USED_UP_IN_DAYS = {"Filters": 42, "Beans": 21, "Socks": 90, "Seed Tray": 60, "Ink": 45}
CUSTOMERS, DAYS, START = 3000, 330, datetime(2026, 1, 1, tzinfo=UTC)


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
    by_brand = iter(np.reshape(ids, (-1, len(BRANDS))).tolist())
    hobbies = [{product: next(by_brand) for product in prices} for prices in RANGES.values()]
    events = [
        (f"customer-{number}", item_id, event, _moment(day))
        for number in range(CUSTOMERS)
        for item_id, event, day in _events(hobbies, random)
        if day < DAYS
    ]
    _write(folder / "orders.csv", [("user_id", "item_id", "event", "timestamp"), *events])
    return Recipe(
        interactions=str(folder / "orders.csv"),
        reading=Reading(items=str(folder / "products.csv")),
        sample=True,
    )


def _events(
    hobbies: list[dict[str, list[str]]], random: np.random.Generator
) -> Iterator[tuple[str, str, float]]:
    """One customer works through a few hobbies, mostly with one brand."""
    favourite = random.binomial(len(BRANDS) - 1, 0.4)
    for hobby in random.choice(len(hobbies), random.integers(1, 4), replace=False):
        day = random.uniform(0, DAYS - 10)
        for product, brands in hobbies[hobby].items():
            if random.random() < 0.4:
                continue
            item_id = brands[favourite if random.random() < 0.65 else random.integers(len(BRANDS))]
            day += random.choice([0, random.uniform(1, 12)])
            if random.random() < 0.4:  # they compare it with another brand's
                yield brands[random.integers(len(BRANDS))], "view", day - random.uniform(0.02, 0.1)
            if random.random() < 0.5:
                yield item_id, "view", day - random.uniform(0.01, 0.03)
                if random.random() < 0.6:
                    yield item_id, "add_to_cart", day - 0.005
                elif random.random() < 0.5:
                    continue
            yield item_id, "purchase", day
            if product in USED_UP_IN_DAYS:
                usual, again = USED_UP_IN_DAYS[product] * random.uniform(0.7, 1.4), day
                while random.random() < 0.85:
                    again += usual * random.uniform(0.85, 1.15)
                    yield item_id, "purchase", again


def _moment(day: float) -> str:
    return (START + timedelta(days=day)).isoformat(timespec="seconds")


def _write(path: Path, rows: list[tuple[object, ...]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
