import time

import numpy as np
import pytest

from easerve.registry.quality import qualities
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.jobs import Jobs
from tests.servers import eventually
from tests.shops import WITH_KEY
from trainer.jobs import job as job_process


def problems(client):
    concerns = client.get("/overview", headers=WITH_KEY).json()["attention"]
    assert all(concern["remedy"] for concern in concerns)
    return " ".join(concern["problem"] for concern in concerns)


def test_a_shop_in_good_order_has_nothing_to_attend_to(shop):
    shop.write_orders([(u, i, int(time.time()) - t % 9999) for u, i, t in shop.rows])
    shop.train()
    with shop.client() as client:
        assert problems(client) == "There is no placement, so nothing is in the reports."
        client.put("/placements/home", json={}, headers=WITH_KEY)
        assert problems(client) == "No shelf has reported a showing this week."
        shown = {"user_id": "ann", "item_id": "tea-0", "event": "impression", "placement": "home"}
        client.post("/events", json={"events": [shown]}, headers=WITH_KEY)
        assert problems(client) == ""


def test_each_thing_that_goes_wrong_is_named(shop, client):
    def run_a_job():
        with Database(settings := Settings(home=shop.home)) as database:
            Jobs(database).request()
            job_process.run(Jobs(database).claim().job_id, settings)
        return client.get("/jobs", headers=WITH_KEY).json()[0]["error"]

    assert "The newest order that the model knows is" in problems(client)
    for _ in range(5):
        client.post("/recommend", json={"history": ["12345"]})
        client.get("/recommend", params={"fields": "price"})
    assert "5 of 10 requests since yesterday got the error unknown_field" in problems(client)
    assert "100% of the requests since yesterday named items that are not known" in problems(client)
    client.put("/placements/home", json={"filter": "cost > 0"}, headers=WITH_KEY)
    shop.edit_products("cost", "outlay")
    shop.command("items", "load", shop.products)
    eventually(lambda: "The placement home needs an edit" in problems(client))
    shop.write_orders(shop.rows[:100])
    assert run_a_job() == (
        "The new model was rejected. "
        "The data in orders.csv shrank to 28% of its size. It may be cut short."
    )
    assert "The newest model was rejected. The data in orders.csv" in problems(client)
    shop.orders.unlink()
    assert f"The last retrain failed. {run_a_job()}" in problems(client)


@pytest.fixture(autouse=True)
def same_priority(monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: None)


@pytest.mark.parametrize("has_tastes", [True, False])
def test_a_model_is_called_better_than_bestsellers_only_if_it_is(shop, has_tastes):
    random, aisles = np.random.default_rng(0), ("tea", "bike", "book")
    shop.write_orders(
        (user, f"{aisles[user % 3 if has_tastes else random.integers(3)]}-{item}", 10**9 + moment)
        for user in range(1500)
        for item, moment in zip(
            random.choice(30, 5, False), random.integers(10**7, size=5), strict=True
        )
    )
    manifest = shop.train("ease", items=False).manifest
    quality, report = qualities(manifest)[0], manifest.intents["discover"]
    assert quality.is_better == has_tastes
    ratio = report["found"] / (report["found"] - report["leads"]["popularity"]["mean"])
    assert ratio == pytest.approx(86 / 26 if has_tastes else 1, rel=0.3)  # unseen items, of all
    assert quality.sentence.startswith(f"Finds {ratio:.1f} times" if has_tastes else "No better")
    with shop.client() as client:
        assert ("No better than a bestseller list" in problems(client)) != has_tastes
