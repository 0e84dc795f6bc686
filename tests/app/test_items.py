import os
import time

import pytest

import easerve
from tests.servers import eventually
from tests.shops import WITH_KEY, ids

NEW = {"title": "A kettle", "aisle": "tea", "price": 30}


def patch(client, item_id, **body):
    return client.patch(f"/items/{item_id}", json=body, headers=WITH_KEY)


def listed(client, **body):
    return ids(client.post("/recommend", json={"limit": 30} | body, headers=WITH_KEY).json())


def retrain(shop, client):
    version = shop.train().manifest.version
    eventually(lambda: version in client.get("/health").text)


@pytest.mark.parametrize(
    "change", [{"hidden": True}, {"fields": {"stock": 0}}, {"fields": {"in_stock": False}}]
)
def test_an_unavailable_item_goes_at_once_from_every_process_despite_the_cache(
    client, shop, change
):
    with shop.client() as other:
        assert "tea-0" in listed(client) and "tea-0" in listed(other)
        assert patch(client, "tea-0", **change).json()["available"] is False
        assert "tea-0" not in listed(client)
        assert listed(client, candidates=["tea-0"]) == []
        eventually(lambda: "tea-0" not in listed(other))
    assert "tea-0" not in ids(easerve.load(shop.home).recommend(limit=30))


def test_hidden_outlasts_a_newer_export_and_a_field_yields_to_it(client, shop):
    def item():
        return client.get("/items/tea-0", headers=WITH_KEY).json()

    patch(client, "tea-0", hidden=True, fields={"price": 99})
    retrain(shop, client)
    assert (item()["hidden"], item()["fields"]["price"]) == (True, 99)
    os.utime(shop.products, (time.time(),) * 2)
    retrain(shop, client)
    assert (item()["available"], item()["fields"]["price"]) == (False, 5.5)


def test_a_change_shows_in_filters_and_null_takes_it_back(client):
    patch(client, "tea-0", fields={"price": 99, "colours": ["red"]})
    assert listed(client, filter="price > 50 and colours = 'red'") == ["tea-0"]
    assert patch(client, "tea-0", fields={"price": None}).json()["fields"]["price"] == 5.5


@pytest.mark.parametrize("solver", ["exact", "blocks"])
def test_an_added_item_is_recommended_from_its_tags_before_and_after_a_retrain(shop, solver):
    shop.train(solver=solver)
    with shop.client() as client:
        assert patch(client, "new/1", fields=NEW).json()["available"]
        answer = client.post("/recommend", json={"history": ["tea-0"], "limit": 9, "explain": True})
        (new,) = (item for item in answer.json()["items"] if item["item_id"] == "new/1")
        assert new["because"] == [{"item_id": "tea-0", "contribution": pytest.approx(new["score"])}]
        for _ in range(2):
            similar = client.get("/items/new/1/similar", params={"limit": 3}).json()
            assert {item.split("-")[0] for item in ids(similar)} == {"tea"}
            assert "new/1" in listed(client, history=["tea-0"], limit=12)
            retrain(shop, client)
        assert client.get("/health").json()["model"]["items"] == 28


def test_a_bad_edit_changes_nothing(client):
    edits = [
        {"item_id": "tea-0", "hidden": True},
        {"item_id": "tea-1", "fields": {"price": "dear"}},
    ]
    response = client.patch("/items", json={"items": edits}, headers=WITH_KEY)
    assert "must be of type number" in response.json()["detail"]
    assert patch(client, "typo", fields={"stock": 1}).status_code == 404
    assert len(listed(client)) == 27
    assert (
        client.patch("/items", json={"items": edits[:1]}, headers=WITH_KEY).json()["accepted"] == 1
    )
    assert len(listed(client)) == 26
