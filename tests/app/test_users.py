"""User histories, events and erasure."""

import pytest

from easerve.settings import Settings
from tests.servers import Postgres, eventually
from tests.shops import WITH_KEY, ids
from trainer.pipeline import train
from trainer.recipe import Recipe

ANN = "user0@example.com"


def post(client, *events, headers=WITH_KEY):
    return client.post("/events", json={"events": list(events)}, headers=headers)


def items_for(client, **body):
    return client.post("/recommend", json=body | {"limit": 30}, headers=WITH_KEY).json()["items"]


def unseen(client, user_id):
    return {item["item_id"] for item in items_for(client, user_id=user_id)}


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, shop):
    if request.param == "sqlite":
        yield {"home": shop.home}
    else:
        with Postgres() as server:
            url = server.url
            yield {"home": shop.home, "database_url": url}


def test_a_user_id_stands_for_what_training_saw_and_can_be_extended(client, shop):
    bought = [item for _, item, _ in sorted(shop.rows[:4], key=lambda row: row[2])]
    assert items_for(client, user_id=ANN.upper()) == items_for(client, history=bought)
    extended = items_for(client, user_id=ANN, history=["bike-0"])
    assert extended == items_for(client, history=[*bought, "bike-0"])
    assert items_for(client, user_id="stranger") == items_for(client)


def test_an_event_counts_at_once_in_every_process_and_once_in_training(shop, settings):
    before = train(shop.recipe(), Settings(**settings)).counts["interactions"]
    with shop.client(**settings) as one, shop.client(**settings, api_key="another-key") as other:
        other_key = {"X-API-Key": "another-key"}
        event = {"user_id": ANN, "item_id": "bike-0", "event_id": 1}
        exported = {"user_id": ANN, "item_id": shop.rows[0][1]}
        assert "bike-0" in unseen(one, ANN)
        for _ in range(2):
            assert post(other, event, exported, headers=other_key).status_code == 200
        assert "bike-0" not in unseen(one, ANN)
        manifest = train(shop.recipe(), Settings(**settings))
        assert manifest.counts["interactions"] == before + 1
        assert manifest.reading[1]["read"] == 3
        eventually(lambda: manifest.version in one.get("/health").text)
        assert "bike-0" not in unseen(one, ANN)


def test_erasure_outlasts_the_export_and_later_events(shop, settings):
    users = train(shop.recipe(), Settings(**settings)).counts["users"]
    with shop.client(**settings) as client:
        post(client, {"user_id": ANN, "item_id": "bike-0"})
        client.post("/users/forget", json={"user_ids": [ANN]}, headers=WITH_KEY)
        post(client, {"user_id": ANN, "item_id": "bike-1"})
        assert items_for(client, user_id=ANN) == items_for(client)
    manifest = train(shop.recipe(), Settings(**settings))
    assert (manifest.counts["users"], len(manifest.reading)) == (users - 1, 2)
    assert not any(b"example.com" in path.read_bytes() for path in shop.home.rglob("*.*"))


def test_a_site_can_train_from_events_alone(shop):
    with shop.client() as client:
        post(client, *({"user_id": u, "item_id": i, "timestamp": int(t)} for u, i, t in shop.rows))
        assert client.post("/retrain", headers=WITH_KEY).status_code == 202
        train(Recipe(), Settings(home=shop.home))
        eventually(lambda: client.get("/health").is_success)
        answer = client.post("/recommend", json={"user_id": ANN, "limit": 2}, headers=WITH_KEY)
        assert {item.split("-")[0] for item in ids(answer.json())} == {"tea"}


def test_events_expire(shop):
    shop.train()
    with shop.client(event_days=1e-9) as client:
        post(client, {"user_id": ANN, "item_id": "bike-0"})
        assert "bike-0" in unseen(client, ANN)


def test_a_token_cannot_backdate_an_event(shop):
    shop.train("auto", history_decay=2)
    with shop.client() as client:
        token = client.post("/tokens", json={"user_id": ANN}, headers=WITH_KEY).json()["token"]
        event = {"user_id": ANN, "item_id": "bike-0", "timestamp": "1990-01-01T00:00:00Z"}
        post(client, event, headers={"Authorization": f"Bearer {token}"})
        assert items_for(client, user_id=ANN)[0]["item_id"].startswith("bike")
