"""The sample shop's placements, an experiment, and four generated weeks of visitors."""

import time
from collections import Counter
from typing import Any

import numpy as np

from easerve.clock import DAY
from easerve.model import Model
from easerve.recommend.experiments import Experiment
from easerve.recommend.placements import Placement
from easerve.results.lines import Posted, amount_of
from easerve.state.counts import IMPRESSIONS, add_counts
from easerve.state.database import Database
from easerve.state.documents import get_document, put_document
from easerve.state.events import Event, Events
from easerve.state.experiments import record_assignments, write_experiment
from easerve.state.placements import write_placement

DAYS, VISITORS_A_DAY = 28, 250
# Each placement's options, and the chance that a visitor sees it and that they click it.
PLACEMENTS: dict[str, tuple[dict[str, Any], float, float]] = {
    "home": ({"intent": "next", "limit": 6, "variety": 0.3}, 0.7, 0.2),
    "bestsellers": ({"intent": "popular", "limit": 6, "max_per": {"category": 2}}, 0.5, 0.08),
    "goes-with": ({"intent": "together", "limit": 6}, 0.6, 0.15),
    "product-page": ({"intent": "similar", "limit": 6}, 0.5, 0.12),
    "basket": ({"intent": "together", "limit": 4, "filter": "price < 30"}, 0.15, 0.2),
}
ARMS = {"personal": {}, "bestsellers": {"intent": "popular"}}


def add_traffic(model: Model, database: Database) -> None:
    """Once. The chances are made up, and so is the lead that one arm has."""
    with database.reading() as connection:
        if get_document(connection, "generated_traffic"):
            return
    random, now, catalogue = np.random.default_rng(0), time.time(), model.catalogue
    start, prices = now - DAYS * DAY, catalogue.columns["price"].whole.to_pylist()
    design = {"placement": "home", "arms": ARMS, "id": "generated", "started_at": start}
    experiment, chances = Experiment.model_validate(design), model.popularity.astype(float)
    events, sales, impressions, met = list[Event](), [], Counter[tuple[int, str, str]](), {}
    moments = np.sort(random.uniform(start, now - 3600, DAYS * VISITORS_A_DAY)).tolist()
    picks = random.choice(
        len(chances), (len(moments), len(PLACEMENTS) + 1), p=chances / chances.sum()
    )
    for moment, (wanted, *shown) in zip(moments, picks.tolist(), strict=True):
        key, bought = random.bytes(16), [wanted] * (random.random() < 0.08)
        for item, (name, (options, sees, clicks)) in zip(shown, PLACEMENTS.items(), strict=True):
            if random.random() > sees:
                continue
            impressions[int(moment // DAY), IMPRESSIONS, name] += options["limit"]
            if name == experiment.placement:
                met[experiment.id, key] = (arm := experiment.arm_of(key)), moment
                clicks *= 2.2 if arm == "personal" else 0.5
            if random.random() < clicks:
                digest, item_id = len(events), catalogue.ids[item]
                events.append(
                    Event(key, digest, item_id, "click", moment, moment, True, True, True, name)
                )
                bought += [item] * (random.random() < 0.3)
        for item in bought:
            amount = amount_of(prices[item], 1)
            sales.append(Posted(key, catalogue.ids[item], key, moment + 600, False, "", 1, amount))
    Events(database, DAYS).add(events, sales)
    with database.transaction() as connection:
        for name, (options, *_) in PLACEMENTS.items():
            write_placement(connection, name, Placement.model_validate(options))
        write_experiment(connection, "generated-home", experiment)
        record_assignments(connection, met)
        add_counts(connection, impressions)
        put_document(connection, "generated_traffic", True)
