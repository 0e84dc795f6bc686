import os
import time
import tracemalloc

import pytest

import easerve
from tests.servers import eventually
from tests.shops import WITH_KEY, ids, write_csv

NEW = {"title": "A kettle", "aisle": "tea", "price": 30}
VARIANTS = """\
Handle,Title,Variant SKU,Variant Inventory Qty,Variant Inventory Policy
shirt,Shirt,tea-0,2,deny
shirt,,tea-1,4,deny
cap,Cap,tea-2,1,continue
mug,Mug,tea-3,0,deny
"""


def patch(client, item_id, **body):
    return client.patch(f"/items/{item_id}", json=body, headers=WITH_KEY)


def item(client, item_id):
    return client.get(f"/items/{item_id}", headers=WITH_KEY).json()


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


def test_a_field_yields_only_when_the_files_own_value_changes(client, shop):
    patch(client, "tea-0", hidden=True, fields={"price": 99, "cost": 1})
    patch(client, "tea-1", fields={"stock": 0})
    os.utime(shop.products, (time.time() + 5,) * 2)
    retrain(shop, client)
    assert (item(client, "tea-0")["fields"]["price"], item(client, "tea-1")["available"]) == (
        99,
        False,
    )
    for old, new in (("5.5", "7.25"), ("7.25", "5.5")):  # and it does not come back
        shop.edit_products(f"tea,{old},", f"tea,{new},")
        retrain(shop, client)
        found = item(client, "tea-0")
        assert (found["hidden"], found["fields"]["price"], found["fields"]["cost"]) == (
            True,
            float(new),
            1,
        )


def test_a_variant_keeps_its_own_stock(shop):
    shop.products.write_text(VARIANTS)
    shop.train("ease")
    with shop.client() as client:

        def stock(item_id, **fields):
            found = patch(client, item_id, fields=fields).json()
            return found["item_id"], found["available"], found["fields"]["stock"]

        assert stock("tea-0", stock=0) == ("shirt", True, 4)
        assert stock("tea-1", stock=0) == ("shirt", False, 0)
        assert stock("tea-0", stock=None) == ("shirt", True, 2)
        assert stock("shirt", stock=0) == ("shirt", False, 0)
        assert stock("tea-1", stock=7) == ("shirt", True, 7)
        assert stock("tea-1", in_stock=False) == ("shirt", False, 7)
        assert stock("tea-2", stock=0) == ("cap", True, 0)  # it takes backorders, as in the file
        assert stock("tea-3", stock=1) == ("mug", True, 1)


def test_with_prices_from_the_orders_an_added_item_survives_retraining(shop):
    write_csv(
        shop.orders, [("user_id", "item_id", "price"), *((u, i, 3.5) for u, i, _ in shop.rows)]
    )
    shop.edit_products("price", "weight")
    shop.train()
    with shop.client() as client:
        patch(client, "new", fields=NEW)
        retrain(shop, client)
        assert [item(client, i)["fields"]["price"] for i in ("new", "tea-0")] == [30, 3.5]


def test_without_an_items_file_an_added_item_is_trained_from_its_tags(shop):
    rows = [(user, item, f"The {item.replace('-', ' no. ')}") for user, item, _ in shop.rows]
    write_csv(shop.orders, [("user_id", "item_id", "title"), *rows])
    shop.train("auto", items=False)
    with shop.client() as client:
        patch(client, "new", fields={"title": "A kettle no. 3"})
        for _ in range(2):
            manifest = shop.train("auto", items=False).manifest
            eventually(lambda v=manifest.version: v in client.get("/health").text)
            assert manifest.counts["items"] == 25
            assert listed(client, history=["new"])[0].endswith("-3")


def test_a_change_costs_by_its_own_size_not_by_the_catalogue_or_earlier_changes(shop):
    rows = ((f"tea-{n}", f"The tea no{n % 900} of kind{n % 77}", 1.5) for n in range(20_000))
    write_csv(shop.products, [("item_id", "title", "price"), *rows])
    shop.train("ease")
    with shop.client() as client:
        for start in range(0, 20_000, 1000):
            sync = [{"item_id": f"tea-{start + n}", "fields": {"price": n}} for n in range(1000)]
            assert client.patch("/items", json={"items": sync}, headers=WITH_KEY).is_success
        patch(client, "first", fields={"title": "no5 kind5"})  # compiles
        tracemalloc.start()
        try:
            assert patch(client, "tea-7", fields={"price": 2, "stock": 1}).is_success
            assert patch(client, "second", fields={"title": "no6 kind6"}).is_success
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < 2e6


def test_a_restart_without_the_database_serves_the_last_catalogue(shop):
    shop.train()
    with shop.client() as client:
        patch(client, "tea-0", hidden=True)
        patch(client, "tea-1", fields={"price": 99})
    (shop.home / "state.db").write_bytes(b"not a database" * 999)
    with shop.client() as client:
        assert len(listed(client)) == 26
        assert listed(client, filter="price = 99") == ["tea-1"]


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
