import csv
import json
from itertools import pairwise
from pathlib import Path

import pytest

import easerve
from tests.servers import eventually
from tests.shops import WITH_KEY, ids

HISTORY = ["tea-0", "tea-1"]


def save(client, name="home", **options):
    return client.put(f"/placements/{name}", json=options, headers=WITH_KEY)


def ask(client, headers=None, **options):
    request = {"placement": "home", "history": HISTORY} | options
    return client.post("/recommend", json=request, headers=headers).json()


def test_a_placement_is_saved_read_replaced_and_deleted(client):
    options = {
        "intent": "next",
        "limit": 3,
        "pins": [{"item_id": "tea-8", "from": "2020-01-01T00:00:00Z"}],
    }
    assert client.put("/placements/home", json=options).status_code == 401
    assert save(client, **options).json() == options | {"name": "home"}
    (listed,) = client.get("/placements", headers=WITH_KEY).json()["placements"]
    assert listed == client.get("/placements/home", headers=WITH_KEY).json()
    assert client.put("/placements/home", json=listed | {"limit": 2}, headers=WITH_KEY).is_success
    assert len(ask(client)["items"]) == 2
    assert client.delete("/placements/home", headers=WITH_KEY).status_code == 204
    assert client.delete("/placements/home", headers=WITH_KEY).status_code == 404
    assert ask(client)["code"] == "unknown_placement"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"filter": "price <"}, "ends too soon"),
        ({"filter": "price < 'cheap'"}, "a number"),
        ({"fields": ["colour"]}, "'colour'"),
        ({"pins": [{"item_id": "nope"}]}, "'nope'"),
        ({"pins": [{"item_id": "tea-1", "position": 0}]}, "position"),
        ({"pins": [{"item_id": "tea-1", "from": "2027-01-02", "until": "2027-01-01"}]}, "later"),
        ({"name": "a b"}, "name"),
    ],
)
def test_a_placement_that_could_not_be_served_is_refused(client, options, cause):
    answer = save(client, **options)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


def test_it_answers_as_its_options_would_in_every_way_of_asking(client, shop):
    options = {
        "intent": "next",
        "limit": 4,
        "filter": "cost < 1240",
        "boosts": [{"filter": "aisle = 'bike'", "factor": 9}],
        "max_per": {"aisle": 3},
        "fields": ["price"],
        "variety": 0.2,
    }
    save(client, **options)
    expected = ask(client, WITH_KEY, placement=None, **options)
    assert ask(client, WITH_KEY) == expected
    by_url = client.get("/recommend?placement=home&history=tea-0&history=tea-1", headers=WITH_KEY)
    assert by_url.json() == expected
    assert easerve.load(shop.home).recommend(placement="home", history=HISTORY) == expected
    of_item = client.get("/items/tea-0/similar?placement=home", headers=WITH_KEY).json()
    assert of_item == ask(client, WITH_KEY, history=["tea-0"])


def test_a_caller_without_the_key_can_only_narrow_it(client):
    save(
        client,
        intent="discover",
        limit=5,
        filter="cost < 1239",
        max_per={"title": 1},
        fields=["price"],
    )
    usual = ask(client)
    assert all(item["fields"]["price"] < 10 for item in usual["items"])
    loosened = {"limit": 50, "intent": "next", "include_seen": True, "max_per": {"title": 9}}
    assert ask(client, **loosened) == ask(client, filter="title != ''") == usual
    assert ask(client, filter="title = '') or (title != ''")["code"] == "invalid_filter"
    assert ids(ask(client, limit=2)) == ids(usual)[:2]
    for option in ({"filter": "cost > 0"}, {"fields": ["cost"]}, {"max_per": {"price": 1}}):
        assert ask(client, **option)["code"] == "unknown_field"
    assert len(ask(client, WITH_KEY, limit=9)["items"]) == 9


def test_a_score_that_a_private_field_changed_is_withheld(client):
    save(client, boosts=[{"filter": "cost > 1238", "factor": 3}])
    keyed, keyless = ask(client, WITH_KEY, explain=True), ask(client, explain=True)
    assert ids(keyed) == ids(keyless)
    assert keyed["items"][0]["score"] > 0
    assert {item["score"] for item in keyless["items"]} == {None}
    assert {r["contribution"] for item in keyless["items"] for r in item["because"]} == {None}
    save(client, boosts=[{"filter": "title > 'The t'", "factor": 3}], filter="cost > 0")
    assert ask(client)["items"][0]["score"] > 0


def test_pins_beat_the_filter_and_keep_pages_apart(client):
    pins = [{"item_id": "book-8", "position": 2}, {"item_id": "tea-2", "position": 2}]
    over = {"item_id": "bike-1", "until": "2020-01-01"}
    save(client, filter="aisle = 'tea'", pins=[*pins, over, {"item_id": "bike-2", "position": 90}])
    whole = ask(client, WITH_KEY, limit=20)["items"]
    pinned = {n: item["item_id"] for n, item in enumerate(whole, 1) if item["source"] == "pinned"}
    assert pinned == {2: "book-8", 3: "tea-2", 9: "bike-2"}
    assert len({item["item_id"] for item in whole}) == 9
    assert all(a["score"] >= b["score"] for a, b in pairwise(whole))
    pages = [ask(client, limit=2, offset=offset)["items"] for offset in range(0, 12, 2)]
    assert [item for page in pages for item in page] == whole


def test_a_pin_never_shows_what_is_unavailable_or_excluded(client):
    save(client, pins=[{"item_id": "book-8"}])
    assert ids(ask(client))[0] == "book-8"
    for option in (
        {"exclude_items": ["book-8"]},
        {"history": ["book-8"]},
        {"candidates": ["tea-5"]},
    ):
        assert "book-8" not in ids(ask(client, **option))
    client.patch("/items/book-8", json={"fields": {"stock": 0}}, headers=WITH_KEY)
    assert "book-8" not in ids(ask(client))


def test_a_lost_field_is_reported_without_naming_the_private_ones(client, shop):
    save(client, filter="cost > 0")
    shop.edit_products("cost", "margin")
    assert not shop.command("items", "load", shop.products)
    eventually(lambda: "code" in ask(client))
    assert ask(client)["code"] == "broken_placement"
    assert "margin" not in json.dumps(ask(client))


def test_the_command_saves_it_for_every_process_and_writes_its_lists(client, shop, capsys):
    options = {"limit": 2, "fields": ["title"], "pins": [{"item_id": "book-8", "position": 2}]}
    assert "limit" in shop.command("placements", "save", "home", '{"limit": 0}')
    assert not shop.command("placements", "save", "home", json.dumps(options))
    eventually(lambda: "items" in ask(client), 1)
    assert not shop.command("placements", "list")
    assert 'home {"limit": 2' in capsys.readouterr().out
    assert not shop.command("recommend", "--placement=home", "--fields=price", "--out=mail.csv")
    rows = csv.DictReader(Path("mail.csv").read_text().splitlines())
    served = ask(client, WITH_KEY, history=[], user_id="user0@example.com")["items"]
    assert [(row["item_id"], row["source"], row["title"]) for row in rows][:2] == [
        (item["item_id"], item["source"], item["fields"]["title"]) for item in served
    ]
    assert rows.fieldnames == ["user_id", "item_id", "rank", "score", "source", "title", "price"]
    assert not shop.command("placements", "delete", "home")
    assert "no placement" in shop.command("recommend", "--placement=home", "--out=mail.csv")


def test_the_catalogue_can_be_listed_and_filtered_with_the_key(client):
    def listed(**given):
        return client.get("/items", params=given, headers=WITH_KEY).json()

    client.patch("/items/tea-3", json={"hidden": True}, headers=WITH_KEY)
    assert client.get("/items").status_code == 401
    page = listed(filter="aisle = 'tea'", limit=2, offset=2, fields="price")
    assert page["total"] == 9
    assert page["items"][1] == {
        "item_id": "tea-3",
        "available": False,
        "hidden": True,
        "fields": {"price": 8.5},
    }
    assert ids(listed(hidden=True)) == ids(listed(available=False)) == ["tea-3"]
    assert ids(listed(filter="last_sale = null")) == ["bike-8", "book-8", "tea-8"]
