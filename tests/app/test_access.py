import re
import time

import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from app.access.callers import Credentials
from tests.servers import eventually, serving
from tests.shops import KEY, WITH_KEY, ids

ANN, BOB = "user0@example.com", "user1@example.com"
PUBLIC = {"/recommend", "/items/{item_id}/similar", "/search", "/health", "/health/live"}
PUBLIC |= {"/fields", "/fields/{name}"}  # of the public fields alone


def token_for(client, user_id):
    token = client.post("/tokens", json={"user_id": user_id}, headers=WITH_KEY).json()["token"]
    return {"Authorization": f"Bearer {token}"}


def test_every_other_route_needs_the_key(client):
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in () if path in (*PUBLIC, "/events", "/visitors", "/users/merge") else methods:
            for headers in ({}, token_for(client, ANN)):
                response = client.request(
                    method, re.sub(r"{.*?}", "x", path), json={}, headers=headers
                )
                assert response.status_code == 401, (method, path)


def test_a_token_reads_and_writes_for_its_own_user_only(client):
    expired = {"Authorization": f"Bearer {Credentials(KEY).token_for(b'', int(time.time()) - 1)}"}
    ann = token_for(client, ANN)
    client.post("/recommend", json={"user_id": BOB}, headers=WITH_KEY)  # now in the cache
    for user_id, headers, status in (
        (ANN, ann, 200),
        (BOB, ann, 403),
        (BOB, {}, 401),
        (ANN, expired, 401),
    ):
        events = {"events": [{"user_id": user_id, "item_id": "tea-0"}]}
        for response in (
            client.post("/recommend", json={"user_id": user_id}, headers=headers),
            client.get("/recommend", params={"user_id": user_id}, headers=headers),
            client.post("/events", json=events, headers=headers),
        ):
            assert (response.status_code, response.headers["cache-control"]) == (status, "no-store")


@pytest.mark.parametrize(
    "body",
    [
        {"fields": ["cost"]},
        {"filter": "cost > 1236"},
        {"filter": "title = '' and cost = 'text'"},
        {"boosts": [{"filter": "cost > 1236", "factor": 2}]},
        {"max_per": {"cost": 1}},
    ],
)
def test_a_private_field_is_refused_as_one_that_does_not_exist(client, body):
    client.post("/recommend", json=body, headers=WITH_KEY)  # now in the cache
    refused = client.post("/recommend", json=body)
    missing = client.post("/recommend", content=refused.request.content.replace(b"cost", b"none"))
    assert refused.json()["code"] == "unknown_field"
    assert refused.text == missing.text.replace("none", "cost")
    assert "price" not in refused.text


def test_public_fields_can_be_opened(shop):
    shop.train()
    with shop.client(public_fields="title, price") as client:
        answer = client.post("/recommend", json={"filter": "price = 5.5", "fields": ["price"]})
        assert [item["fields"] for item in answer.json()["items"]] == [{"price": 5.5}] * 3


@pytest.mark.parametrize("solver", ["exact", "blocks"])
def test_an_items_neighbours_do_not_show_what_its_one_buyer_bought(shop, solver):
    shop.write_orders([*shop.rows, (BOB, "rare", 1_700_000_000)])
    shop.products.write_text(shop.products.read_text() + "rare,,,,\n")
    model = shop.train("auto", solver=solver, sequence=1)
    assert model.recommend(history=["rare"])["items"] == model.recommend()["items"]
    bought = [item for user, item, _ in shop.rows if user == BOB]
    assert model.recommend(history=bought, candidates=["rare"])["items"][0]["source"] == "popular"


def test_callers_without_the_key_are_limited(shop):
    shop.train()
    with shop.client(rate_limit="3") as client:
        refused = eventually(lambda: (r := client.get("/recommend")).status_code == 429 and r)
        assert 0 < int(refused.headers["retry-after"]) <= 60
        assert client.get("/recommend", headers=WITH_KEY).is_success
        assert client.get("/health").is_success


def test_only_configured_origins_pass_a_preflight(shop):
    with shop.client(cors_origins="https://shop.example") as client:
        for origin, status in (("https://shop.example", 200), ("https://other.example", 400)):
            headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
            assert client.options("/events", headers=headers).status_code == status


def test_a_page_on_another_origin_asks_and_posts_with_a_token(client, page):
    site = FastAPI()
    site.get("/", response_class=HTMLResponse)(lambda: "<title>Shop</title>")
    script = """async ([base, auth, user_id]) => {
        const post = async (path, body) => (await fetch(base + path, {
            method: "POST",
            headers: {"Content-Type": "application/json", ...auth},
            body: JSON.stringify(body),
        })).json();
        const before = await post("/recommend", {user_id});
        await post("/events", {events: [{user_id, item_id: before.items[0].item_id}]});
        return [before, await post("/recommend", {user_id})];
    }"""
    with serving(site) as origin:
        page.goto(origin)
        before, after = page.evaluate(script, [str(client.base_url), token_for(client, ANN), ANN])
    assert ids(before)[0] not in ids(after)
    assert len(ids(after)) == 10
