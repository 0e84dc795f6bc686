import numpy as np
import pytest

from easerve.registry.registry import Registry
from easerve.results.verdict import verdict_of
from easerve.settings import Settings
from tests.servers import eventually
from tests.shops import WITH_KEY, ids
from trainer.pipeline import train

EVEN = {"a": 1, "b": 1}


def start(client, name="test", **arms):
    client.put("/placements/home", json={"limit": 3}, headers=WITH_KEY)
    return client.put(
        f"/experiments/{name}", json={"placement": "home", "arms": arms}, headers=WITH_KEY
    )


def answers(client, users):
    requests = [{"placement": "home", "user_id": f"u{n}", "history": ["tea-0"]} for n in users]
    return client.post("/recommend/batch", json={"requests": requests}, headers=WITH_KEY).json()[
        "results"
    ]


def test_an_experiment_runs_from_its_start_to_an_adopted_winner(client):
    assert (
        "too early"
        in start(client, a={}, b={"intent": "popular"}, none={"holdout": True}).json()["summary"]
    )
    client.post(
        "/events",
        json={"events": [{"user_id": "u0", "item_id": "bike-0", "price": 900, "timestamp": 1.7e9}]},
        headers=WITH_KEY,
    )
    found = [
        answer
        for first in range(0, 600, 100)
        for answer in answers(client, range(first, first + 100))
    ]
    assert [one["arm"] for one in answers(client, range(100))] == [
        one["arm"] for one in found[:100]
    ]
    sources = {(one["arm"], *{item["source"] for item in one["items"]}) for one in found}
    assert sources == {("a", "model"), ("b", "popular"), ("none",)}
    assert "arm" not in client.post("/recommend", json={"placement": "home"}).json()
    buyers = [n for n, one in enumerate(found) if n % (2 if one["arm"] == "b" else 10) == 1]
    events = [{"user_id": f"u{n}", "item_id": "book-1", "order_id": n, "price": 10} for n in buyers]
    client.post("/events", json={"events": events}, headers=WITH_KEY)
    client.post("/users/forget", json={"user_ids": [f"u{buyers[0]}"]}, headers=WITH_KEY)
    result = client.get("/experiments/test", headers=WITH_KEY).json()
    assert result["winner"] == "b"
    assert result["summary"].startswith("b is better: it brings")
    assert sum(arm["users"] for arm in result["arms"].values()) == 599
    assert sum(arm["revenue"] for arm in result["arms"].values()) == 10 * (len(buyers) - 1)
    assert client.delete("/placements/home", headers=WITH_KEY).status_code == 409
    assert (
        client.post("/experiments/test/stop", json={"adopt": "none"}, headers=WITH_KEY).status_code
        == 422
    )
    assert (
        client.post("/experiments/test/stop", json={"adopt": "b"}, headers=WITH_KEY).json()[
            "winner"
        ]
        == "b"
    )
    assert client.get("/placements/home", headers=WITH_KEY).json() == {
        "name": "home",
        "limit": 3,
        "intent": "popular",
    }
    assert "arm" not in answers(client, [1])[0]
    assert client.delete("/experiments/test", headers=WITH_KEY).status_code == 204
    assert client.get("/experiments", headers=WITH_KEY).json() == {"experiments": []}


def test_what_would_spoil_an_experiment_is_refused(client):
    assert start(client, a={}).status_code == 422
    assert start(client, a={}, b={"version": "none"}).json()["code"] == "unknown_version"
    assert start(client, a={}, b={"filter": "colour = 1"}).json()["code"] == "unknown_field"
    assert [start(client, a={}, b=None).status_code for _ in range(2)] == [200, 200]
    assert start(client, a={}, b={"limit": 1}).json()["code"] == "experiment_exists"
    assert start(client, "second", a={}, b={}).json()["code"] == "in_an_experiment"


def test_an_arms_version_is_served_with_todays_catalogue_and_never_pruned(client, shop):
    old = client.get("/health").json()["model"]["version"]
    start(client, now={}, old={"version": old})
    for _ in range(4):
        train(shop.recipe("ease"), Settings(home=shop.home, keep_versions=1))
    registry = Registry(Settings(home=shop.home))
    for mark in (shop.home / "models").glob("*.in-use"):
        mark.unlink()
    train(shop.recipe("ease"), Settings(home=shop.home, keep_versions=1))
    assert old in registry.versions()
    with shop.client() as restarted:
        eventually(lambda: "arm" in answers(restarted, [0])[0])
        found = {one["arm"]: one for one in answers(restarted, range(40))}
        assert (found["old"]["model_version"], found["now"]["model_version"]) == (
            old,
            registry.current(),
        )
        first = ids(found["old"])[0]
        restarted.patch(f"/items/{first}", json={"hidden": True}, headers=WITH_KEY)
        assert all(first not in ids(one) for one in answers(restarted, range(40)))


def spending(random, users, chance=0.05):
    return (random.random(users) < chance) * random.lognormal(3, 1.5, users)


def test_equal_arms_seldom_have_a_winner_however_often_one_looks():
    random, winners = np.random.default_rng(0), 0
    for _ in range(60):
        a, b = spending(random, 6000), spending(random, 6000)
        looks = (verdict_of({"a": a[:n], "b": b[:n]}, EVEN, 1) for n in range(300, 6001, 300))
        winners += any(look.winner for look in looks)
    assert winners <= 3


def test_one_wholesale_order_decides_nothing():
    a = spending(np.random.default_rng(0), 20_000)
    verdict = verdict_of({"a": np.append(a, 1e7), "b": a}, EVEN, 10)
    assert (verdict.winner, verdict.lift.estimate) == (None, pytest.approx(0, abs=0.02))
    assert "would show in" in verdict.summary


def test_a_skewed_split_is_named_and_has_no_winner():
    random = np.random.default_rng(0)
    outcomes = {"a": spending(random, 9000, 0.2), "b": spending(random, 3000)}
    verdict = verdict_of(outcomes, EVEN, 10)
    assert (verdict.winner, "9,000 in a" in verdict.summary) == (None, True)
    assert verdict_of(outcomes, {"a": 3, "b": 1}, 10).winner == "a"
