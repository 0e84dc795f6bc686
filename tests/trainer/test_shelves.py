"""A generated phone shop. Each order is one phone with add-ons for its size, or some tea."""

import csv
import time
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import easerve
from easerve.catalogue.edits import Edit
from easerve.settings import Settings
from tests.shops import WITH_KEY, Shop, ids, write_csv
from trainer.pipeline import train
from trainer.recipe import Reading, Recipe

DAY, END = 86400, 1_750_000_000
KINDS = {"phone": 4, "case": 4, "film": 4, "tea": 8}


def phone_shop(folder, header=("user_id", "order_id", "item_id", "timestamp")):
    shop, random, rows = Shop(folder), np.random.default_rng(0), []
    for order in range(500):
        size = random.integers(2)
        items = [f"{kind}-{2 * size + random.integers(2)}" for kind in ("phone", "case", "film")]
        if order % 2:
            items = [f"tea-{n}" for n in random.choice(8, 3, replace=False)]
        user = "" if order % 5 == 0 else f"user{order // 2}"
        rows += [(user, order, item, END - order * 9000) for item in items]
    names = "user_id", "order_id", "item_id", "timestamp"
    write_csv(shop.orders, [header, *([row[names.index(n)] for n in header] for row in rows)])
    products = [
        (f"{kind}-{n}", f"{kind} {n}", kind) for kind, count in KINDS.items() for n in range(count)
    ]
    write_csv(shop.products, [("item_id", "title", "kind"), *products])
    return shop


def kinds(model, intent, history=("phone-0",), limit=3, **options):
    answer = model.recommend(history=list(history), intent=intent, limit=limit, **options)
    return [item.split("-")[0] for item in ids(answer)]


@pytest.mark.parametrize(
    "header",
    [
        ("user_id", "order_id", "item_id"),
        ("user_id", "item_id", "timestamp"),
        ("order_id", "item_id"),
    ],
)
@pytest.mark.parametrize("items", [True, False])
def test_a_phone_goes_with_its_cases_and_is_like_other_phones(tmp_path, header, items):
    model = phone_shop(tmp_path, header).train("ease", items=items)
    together = ids(model.recommend(history=["phone-0"], intent="together", limit=4))
    assert set(together) == {"case-0", "case-1", "film-0", "film-1"}
    assert ids(model.recommend(history=["phone-0"], intent="similar"))[0] == "phone-1"


def test_a_users_past_is_seen_but_does_not_shape_a_products_shelf(tmp_path):
    shop = phone_shop(tmp_path)
    shop.train("ease")
    with shop.client() as client:
        request = {"user_id": "user1", "history": ["tea-0"], "intent": "together", "limit": 4}
        listed = ids(client.post("/recommend", json=request, headers=WITH_KEY).json())
        similar = ids(client.get("/items/phone-0/similar?limit=3").json())
    assert {item[:3] for item in listed} == {"tea"}
    assert {item[:5] for item in similar} == {"phone"}


def test_one_persons_many_orders_do_not_show_what_they_bought(tmp_path):
    shop = phone_shop(tmp_path)
    with shop.orders.open("a") as file:
        file.writelines(
            f"ann,{900 + n},{item},{END}\n" for n in range(20) for item in ("rare", "tea-7")
        )
    with shop.products.open("a") as file:
        file.write("rare,Something,\n")
    answer = shop.train("ease").recommend(history=["rare"], intent="together")
    assert {item["source"] for item in answer["items"]} == {"popular"}


def test_evaluate_judges_completing_baskets(tmp_path, monkeypatch, capsys):
    shop = phone_shop(tmp_path)
    for test in ([], ["--test", str(shop.orders)]):
        monkeypatch.setattr(
            "sys.argv", ["easerve", "evaluate", str(shop.orders), "--intent=together", *test]
        )
        with pytest.raises(SystemExit, match="0"):
            easerve.cli.main()
        assert "same-order counts" in capsys.readouterr().out


def test_variety_spreads_a_list_and_keeps_pages_apart(shop):
    model = shop.train()
    for history in (["tea-0"], []):

        def page(history=history, **options):
            return model.recommend(history=history, variety=1, **options)["items"]

        whole = page(limit=30)
        assert sorted(ids({"items": whole})) == sorted(
            ids(model.recommend(history=history, limit=30))
        )
        assert [
            item for offset in range(0, 30, 4) for item in page(limit=4, offset=offset)
        ] == whole
        assert all(a["score"] >= b["score"] for a, b in pairwise(whole))
    assert len(set(kinds(model, "popular", (), variety=1))) == 3
    mixed = ["tea-0", "tea-1", {"item_id": "bike-0", "weight": 0.3}]
    assert set(kinds(model, "discover", mixed)) == {"tea"}
    assert set(kinds(model, "discover", mixed, variety=0.5)) == {"tea", "bike"}


def test_no_list_shows_a_title_twice(shop):
    shop.edit_products("The tea no. 2", "THE TEA  no. 1")
    model, twins = shop.train(), {"tea-1", "tea-2"}
    for options in ({}, {"max_per": {"aisle": 9}}, {"intent": "popular"}, {"variety": 0.5}):
        listed = ids(model.recommend(history=["tea-0"], limit=30, **options))
        assert (len(listed), len(twins & set(listed))) == (25, 1)
    assert not twins & set(ids(model.recommend(history=["tea-1"], intent="similar", limit=30)))
    assert not shop.command("recommend", shop.orders, "--limit=30", "--out=out.csv")
    rows = [
        r["user_id"]
        for r in csv.DictReader(Path("out.csv").read_text().split())
        if r["item_id"] in twins
    ]
    assert len(rows) == len(set(rows)) > 60
    renamed = model.edited({"tea-2": Edit(fields={"title": ("Another", 0)})}, "1")
    assert twins <= set(ids(renamed.recommend(history=["tea-0"], limit=30)))


def test_what_has_stopped_selling_is_not_offered_but_what_sells_slowly_is(shop):
    rows = [(f"u{n % 200}", f"steady-{n % 7}", END - n * DAY // 4) for n in range(2400)]
    rows += [(f"u{n}", "stopped", END - (100 + n) * DAY) for n in range(60)]
    rows += [(f"u{n}", "slow", END - (100 + 80 * n) * DAY) for n in range(6)]
    rows += [(f"u{n}", "new", END - n * DAY) for n in range(9)]
    shop.write_orders(rows)
    model = shop.train("ease", items=False)
    assert {"slow", "new", "steady-0"} <= (listed := set(ids(model.recommend(limit=50))))
    assert "stopped" not in listed
    assert model.recommend(history=["stopped"])["items"][0]["source"] == "model"
    since = datetime.fromtimestamp(END - 20 * DAY, UTC).date()
    (item,) = model.recommend(
        filter=f"first_sale > '{since}'", fields=["last_sale", "recent_sales"]
    )["items"]
    assert item["fields"] == {"last_sale": datetime.fromtimestamp(END, UTC), "recent_sales": 9}
    with shop.client() as client:
        assert client.get("/recommend?filter=recent_sales>1").json()["code"] == "unknown_field"
    assert not shop.command("train", shop.orders, "--model=ease", "--include-item=stopped")
    assert "stopped" in ids(easerve.load(shop.home).recommend(limit=50))


def test_a_shop_without_orders_serves_from_tags_and_then_learns(shop):
    train(Recipe(reading=Reading(items=shop.products)), Settings(home=shop.home))
    model = easerve.load(shop.home)
    for intent in ("discover", "similar", "together"):
        assert kinds(model, intent, ["tea-0"], 10).count("tea") == 8
    assert len(model.recommend()["items"]) == 10
    added = Edit(added=True, fields={"title": ("A kettle", 0), "aisle": ("tea", 0)})
    assert kinds(model.edited({"kettle": added}, "1"), "similar", ["kettle"]) == ["tea"] * 3
    with shop.client() as client:
        for count in (1, 30):
            events = [
                {"user_id": f"u{n}", "item_id": item, "timestamp": time.time() - 9000 * n}
                for n in range(count)
                for item in ("tea-0", "book-3")
            ]
            client.post("/events", json={"events": events}, headers=WITH_KEY).raise_for_status()
            shop.retrain()
    for intent in ("discover", "together"):
        assert (
            ids(easerve.load(shop.home).recommend(history=["tea-0"], intent=intent))[0] == "book-3"
        )


def written(name="out.csv"):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_the_export_knows_posted_events_and_leaves_out_whom_it_cannot_write_to(tmp_path, capsys):
    shop = phone_shop(tmp_path)
    shop.train("ease")
    with shop.client() as client:
        events = [{"user_id": user, "item_id": "tea-0"} for user in ("user1", "New@example.com")]
        client.post("/events", json={"events": events}, headers=WITH_KEY).raise_for_status()
        client.post("/users/forget", json={"user_ids": ["user3"]}, headers=WITH_KEY)
    assert not shop.command("recommend", "--limit=20", "--out=out.csv")
    users = {row["user_id"] for row in written()}
    assert len(users) == 249
    assert all(user.startswith("user") for user in users)
    assert "tea-0" not in [row["item_id"] for row in written() if row["user_id"] == "user1"]
    said = capsys.readouterr().err
    assert "100 guests" in said
    assert "1 users are known only from events" in said
    write_csv(
        tmp_path / "list.csv", [["Email"], ["new@example.com"], ["user3"], ["who@example.com"]]
    )
    assert not shop.command("recommend", "--users=list.csv", "--limit=1", "--out=out.csv")
    assert [(row["user_id"], row["source"]) for row in written()] == [
        ("new@example.com", "model"),
        ("who@example.com", "popular"),
    ]
    assert "overwrite" in shop.command("recommend", "--out", shop.orders)


def test_an_audience_likes_the_aisle_and_lacks_the_item(shop):
    shop.train()
    buyers = {user for user, item, _ in shop.rows if item == "tea-5"}
    with shop.client() as client:
        events = [{"user_id": "user1@example.com", "item_id": "tea-5", "event": "add_to_cart"}]
        client.post("/events", json={"events": events}, headers=WITH_KEY).raise_for_status()
    assert not shop.command("audience", "tea-5", "--limit=12", "--out=out.csv")
    first, *others = (row["user_id"] for row in written())
    assert (first, list(written()[0])) == ("user1@example.com", ["user_id", "rank", "score"])
    assert len(others) == 11
    assert all(int(user[4:].split("@")[0]) % 3 == 0 and user not in buyers for user in others)
    assert "no item 'nope'" in shop.command("audience", "nope", "--out=out.csv")


def test_a_rare_item_comes_back_for_its_own_buyer_and_for_nobody_else(shop):
    rows = [(user, item, moment, f"The {item} thing") for user, item, moment in shop.rows]
    rows += [("ann", "ring", 1_700_000_000 + n * DAY, "The tea ring for Ann") for n in range(5)]
    write_csv(shop.orders, [("user_id", "item_id", "timestamp", "title"), *rows])
    shop.train(items=False)
    with shop.client() as client:

        def as_user(user):
            token = client.post("/tokens", json={"user_id": user}, headers=WITH_KEY).json()["token"]
            return {"Authorization": f"Bearer {token}"}

        guess = {"user_id": "eve", "item_id": "ring"}
        client.post(
            "/events",
            json={"events": [guess, guess | {"item_id": "tea-0"}]},
            headers=as_user("eve"),
        )
    shop.train(items=False)
    with shop.client() as client:

        def listed(headers, **request):
            request = {"intent": "next", "limit": 99, "filter": "title != ''"} | request
            return ids(client.post("/recommend", json=request, headers=headers).json())

        assert listed(as_user("ann"), user_id="ann")[0] == "ring"
        assert listed(WITH_KEY, history=["ring"], intent="again") == ["ring"]
        assert "ring" not in listed(as_user("eve"), user_id="eve")
        assert "ring" not in listed({}, history=["ring", "tea-0"])
        assert listed(WITH_KEY, history=["tea-0"], candidates=["ring"]) == []
        assert "ring" not in listed(
            WITH_KEY, history=["ring"], intent="discover", include_seen=True
        )
        client.patch("/items/ring", json={"hidden": True}, headers=WITH_KEY)
        assert listed(WITH_KEY, history=["ring"], intent="again") == []
