import time
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest

from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.events import Events
from tests import servers
from tests.shops import WITH_KEY, ids, write_csv
from trainer.pipeline import train

DAY = 86400
PLACES = ("home", "basket")


def post(client, events, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else WITH_KEY
    client.post("/events", json={"events": events}, headers=headers).raise_for_status()


def report(client):
    return client.get("/reports", headers=WITH_KEY).json()


def figures(client, name="home"):
    (found,) = (one for one in report(client)["placements"] if one["name"] == name)
    return [found[key] for key in ("impressions", "clicks", "orders", "revenue")]


def visitor(client):
    made = client.post("/visitors").json()
    return made["user_id"], made["token"]


def click(user, item="tea-1", placement="home", **more):
    return {"user_id": user, "item_id": item, "event": "click", "placement": placement} | more


def sale(user, item="tea-1", order="1", price=9.99, **more):
    return {"user_id": user, "item_id": item, "order_id": order, "price": price} | more


@pytest.fixture
def client(shop):
    shop.train()
    with shop.client(visitors=True) as client:
        for name in PLACES:
            client.put(f"/placements/{name}", json={}, headers=WITH_KEY)
        yield client


def export(shop, lines, **settings):
    rows = [
        (user, f"old-{n}", item, moment, 1, 1) for n, (user, item, moment) in enumerate(shop.rows)
    ]
    header = "user_id", "order_id", "item_id", "timestamp", "price", "quantity"
    write_csv(shop.orders, [header, *rows, *lines])
    train(shop.recipe("ease"), Settings(home=shop.home, **settings), forced=True)


@pytest.mark.parametrize("system", ["sqlite", "postgresql"])
def test_revenue_is_exact_on_a_log_with_every_kind_of_trouble(shop, system, request):
    settings = {}
    if system == "postgresql":
        server = servers.Postgres().__enter__()
        request.addfinalizer(lambda: server.__exit__(None, None, None))
        settings = {"database_url": server.url, "api_key": WITH_KEY["X-API-Key"]}
    random, now = np.random.default_rng(0), int(time.time())
    export(shop, [], **settings)
    posts, exported, clicks, truth = [], [], [], []
    for number in range(250):
        user, moment = f"u{number % 40}", now - int(random.integers(DAY, 30 * DAY))
        way = random.choice(["posted", "exported", "both"])
        for item in (f"tea-{n}" for n in random.choice(8, random.integers(1, 4), replace=False)):
            price, quantity = round(random.uniform(1, 300), 2), int(random.integers(1, 5))
            returned = int(random.integers(quantity + 1)) * (random.random() < 0.3)
            truth.append((user, number, item, moment, Decimal(str(price)) * (quantity - returned)))
            line = sale(user, item, number, price, quantity=quantity, timestamp=moment)
            if way != "exported":
                posts += [line] * random.integers(1, 3)
                posts += (
                    [line | {"event": "return", "quantity": returned, "timestamp": moment + 9}]
                    * 2
                    * bool(returned)
                )
            if way != "posted":
                exported.append((user, f"#{number}", item, moment, price, quantity))
                exported += [(user, f"C{number}", item, moment + 9, price, -returned)] * bool(
                    returned
                )
            for _ in range(random.integers(3)):
                at, place = moment + int(random.integers(-9 * DAY, DAY)), str(random.choice(PLACES))
                clicks.append((at, user, item, place))
                posts += [click(random.choice([user, f"v-{user}"]), item, place, timestamp=at)] * 2
    random.shuffle(posts)
    with shop.client(visitors=True, **settings) as client:
        client.put("/placements/home", json={}, headers=WITH_KEY)
        for number, start in enumerate(range(0, len(posts), 50)):
            post(client, posts[start : start + 50])
            if number == 10:
                export(shop, exported[: len(exported) // 2], **settings)
        forger, token = visitor(client)
        post(client, [sale(forger, order=order, price=1e6) for order in ("none", 3)], token)
        for user in range(40):
            merged = {"user_id": f"u{user}", "visitor_id": f"v-u{user}"}
            client.post("/users/merge", json=merged, headers=WITH_KEY).raise_for_status()
        export(shop, exported, **settings)
        export(shop, exported, **settings)

        def check(users):
            revenue, orders = Counter(), set()
            for user, order, item, moment, amount in (line for line in truth if line[0] in users):
                near = [
                    c for c in clicks if c[1:3] == (user, item) and 0 <= moment - c[0] <= 7 * DAY
                ]
                for name in ["shop", *(max(near)[3:] if near else ())]:
                    revenue[name, datetime.fromtimestamp(moment, UTC).date().isoformat()] += amount
                    orders.add((name, order))
            found = report(client)
            periods = {one["name"]: one for one in found["placements"]} | {"shop": found["shop"]}
            assert periods.keys() == {*PLACES, "shop"}
            for name, period in periods.items():
                by_day = {
                    (name, day["day"]): Decimal(str(day["revenue"])) for day in period["days"]
                }
                assert +Counter(by_day) == +Counter(
                    {k: v for k, v in revenue.items() if k[0] == name}
                )
                assert period["orders"] == sum(place == name for place, _ in orders) > 20
                assert period["clicks"] == sum(
                    c[1] in users and name in (c[3], "shop") for c in clicks
                )

        check({f"u{n}" for n in range(40)})
        client.post("/users/forget", json={"user_ids": ["u1", "u2"]}, headers=WITH_KEY)
        export(shop, exported, **settings)
        check({f"u{n}" for n in range(40)} - {"u1", "u2"})


def test_a_pages_claim_counts_once_the_export_confirms_it_and_opens_nothing(client, shop):
    name, token = visitor(client)
    post(client, [click(name), sale(name, order="#77", price=999)], token)
    assert figures(client) == [0, 1, 0, 0]
    today = int(time.time()) // DAY * DAY  # an export of dates alone
    export(
        shop,
        [("user3@example.com", 77, "tea-1", today, 4.25, 2), ("ann", 78, "tea-1", today, 1, 1)],
    )
    assert figures(client) == [0, 1, 1, 8.5]
    assert report(client)["placements"][1]["top_items"] == [
        {"item_id": "tea-1", "orders": 1, "revenue": 8.5}
    ]
    held = client.post("/users/export", json={"user_id": name}, headers=WITH_KEY).json()
    assert held["order_lines"] == []
    assert {entry["item_id"] for own in held["histories"].values() for entry in own} == {"tea-1"}


def test_a_claim_after_the_order_earns_nothing_and_moves_nothing(client, shop):
    (name, token), moment = visitor(client), int(time.time()) - 24 * 3600 - 900
    export(shop, [("ann", 77, "tea-1", moment, 5, 1)])
    before = report(client)["shop"]["days"]
    post(client, [click(name), sale(name, order=77)], token)
    assert figures(client) == [0, 1, 0, 0]
    assert report(client)["shop"]["days"][:1] == before


def test_a_click_counts_for_an_order_of_which_only_the_date_is_known(client, shop):
    day = int(time.time()) // DAY * DAY - 3 * DAY
    post(client, [click("ann", timestamp=day + 3600)])
    export(shop, [("ann", 77, "tea-1", day, 5, 1)])
    assert figures(client) == [0, 1, 1, 5]


def test_a_cancelled_order_and_a_purchase_without_a_number_yield_to_the_export(client, shop):
    now = int(time.time())
    post(client, [{"user_id": "ann", "item_id": "tea-1", "price": 5}])
    assert report(client)["shop"]["revenue"] == 5
    lines = [
        ("bo", 1, "tea-1", now - 99, 1, 1),
        ("cy", 2, "tea-1", now - 50, 20, 1),
        ("ann", 3, "tea-1", now, 5, 1),
    ]
    export(shop, lines)
    assert report(client)["shop"]["revenue"] == 26
    export(shop, lines[::2])
    assert report(client)["shop"]["revenue"] == 6
    post(client, [{"user_id": "ann", "item_id": "tea-1", "event": "refund", "timestamp": now}])
    assert report(client)["shop"]["revenue"] == 1


def test_impressions_are_counts_that_do_not_wait_for_the_lock(client, shop):
    name, token = visitor(client)
    shown = [click(name, f"tea-{n}", event="impression", event_id=n) for n in range(5)]
    with Database(Settings(home=shop.home)) as database:
        with database.transaction():
            post(client, [*shown, click(name, placement="made-up", event="impression")], token)
            post(client, shown, token)
        assert not list(Events(database, 1).for_training(False))
    assert figures(client) == [5, 0, 0, 0]
    assert [one["name"] for one in report(client)["placements"]] == sorted(PLACES)
    assert (
        client.get("/reports?until=2020-01-01", headers=WITH_KEY).json()["shop"]["impressions"] == 0
    )


def test_there_are_no_visitors_unless_they_are_asked_for(shop):
    with shop.client() as client:
        assert client.post("/visitors").json()["code"] == "no_visitors"
        assert client.post("/shop/sign-in").status_code == 404


def test_a_merge_needs_both_tokens_and_gives_the_visitor_nothing(client, shop):
    def listed(user, token):
        request = {"user_id": user, "intent": "again"}
        return client.post("/recommend", json=request, headers={"Authorization": f"Bearer {token}"})

    def merge(bearer, **more):
        body = {"user_id": "user0@example.com", "visitor_id": name} | more
        return client.post("/users/merge", json=body, headers={"Authorization": f"Bearer {bearer}"})

    (name, token), (_, stranger) = visitor(client), visitor(client)
    own = client.post("/tokens", json={"user_id": "user0@example.com"}, headers=WITH_KEY).json()[
        "token"
    ]
    post(client, [{"user_id": name, "item_id": "book-1"}], token)
    version = shop.train().manifest.version  # which knows the visitor as a user of their own
    servers.eventually(lambda: client.get("/health").json()["model"]["version"] == version)
    for bearer, proof in ((own, None), (own, stranger), (token, token), (stranger, token)):
        assert merge(bearer, visitor_token=proof).status_code == 403
    assert [merge(own, visitor_token=token).status_code for _ in range(2)] == [200, 200]
    assert "book-1" in ids(listed("user0@example.com", own).json())
    assert ids(listed(name, token).json()) == ["book-1"]
    assert listed("user0@example.com", token).status_code == 403
    assert merge(WITH_KEY["X-API-Key"], user_id="bo").json()["code"] == "already_merged"
    assert shop.train().manifest.counts["users"] == 90

    def held(user):
        return client.post("/users/export", json={"user_id": user}, headers=WITH_KEY).json()

    assert [event["item_id"] for event in held("user0@example.com")["events"]] == ["book-1"]
    assert len(held("user0@example.com")["histories"][version]) == 5
    client.post("/users/forget", json={"user_ids": ["user0@example.com"]}, headers=WITH_KEY)
    post(client, [click(name)], token)
    assert held(name) == held("user0@example.com")
    assert [key for key, value in held(name).items() if value] == ["erased"]


def test_visitors_expire_and_take_bounded_room(client, shop):
    post(client, [{"user_id": "ann", "item_id": "tea-1"}])
    for _ in range(3):
        name, token = visitor(client)
        post(client, [click(name, f"tea-{n}") for n in range(4)], token)
    with Database(Settings(home=shop.home)) as database:
        store, left = Events(database, 1), []
        for days, most in ((30, 100), (30, 5), (1e-9, 100)):
            store.trim_visitors(days, most)
            left.append(sum(map(len, store.for_training(False))))
    assert left == [13, 6, 1]
    assert figures(client)[1] == 12
