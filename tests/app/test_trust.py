"""What browsers can make a model do, and what a caller without the key can learn."""

import pytest

import easerve
from tests.app.test_access import ANN, token_for
from tests.servers import eventually
from tests.shops import WITH_KEY, ids, write_csv


def browse(client, user_id, item_ids, event="purchase"):
    token, item_ids = token_for(client, user_id), list(item_ids)
    for start in range(0, len(item_ids), 50):
        events = [
            {
                "user_id": user_id,
                "item_id": item_id,
                "event": event,
                "event_id": f"{event}{start + n}",
            }
            for n, item_id in enumerate(item_ids[start : start + 50])
        ]
        client.post("/events", json={"events": events}, headers=token).raise_for_status()


def test_a_tokens_repeats_leave_the_popular_list_alone_and_shape_its_own(client, shop):
    before = ids(easerve.load(shop.home).recommend(limit=27))
    browse(client, "eve", before[18:23] * 200, "view")
    for _ in ("at once", "after training"):
        own = client.post("/recommend", json={"user_id": "eve", "limit": 30}, headers=WITH_KEY)
        assert not set(before[18:23]) & set(ids(own.json()))
        version = shop.retrain().version
        eventually(lambda v=version: v in client.get("/health").text)
    assert ids(easerve.load(shop.home).recommend()) == before[:10]


def test_tokens_create_no_item_and_their_erasure_passes_the_gate(shop):
    shop.train("auto", items=False)
    with shop.client() as client:
        for n in range(20):
            browse(
                client,
                f"eve{n}",
                [*(f"fake-{k}" for k in range(30)), *{row[1] for row in shop.rows}],
            )
        assert shop.retrain().counts["items"] == 24
        client.post(
            "/users/forget", json={"user_ids": [f"eve{n}" for n in range(20)]}, headers=WITH_KEY
        )
    assert shop.retrain().counts["interactions"] == 360


def test_tokens_cannot_bring_out_what_a_rare_items_buyer_bought(shop):
    shop.write_orders([*shop.rows, (ANN, "rare", 1_700_000_000)])
    shop.products.write_text(shop.products.read_text() + "rare,,,,\n")
    shop.train("ease")
    with shop.client() as client:
        for user_id in (ANN, "eve0", "eve1", "eve2"):
            browse(client, user_id, ["rare"], "view")
    shop.retrain()
    assert {
        item["source"] for item in easerve.load(shop.home).recommend(history=["rare"])["items"]
    } == {"popular"}


def test_a_site_whose_visitors_all_post_by_token_still_learns(shop):
    with shop.client(rate_limit="off") as client:
        for user_id in dict.fromkeys(row[0] for row in shop.rows):
            browse(
                client, user_id, (item for user, item, _ in shop.rows if user == user_id), "read"
            )
    assert not shop.command("train", "--items", shop.products, "--model=ease")
    model = easerve.load(shop.home)
    assert ids(model.recommend(history=["bike-0"]))[0].startswith("bike")
    assert ids(model.recommend())[0][-1] in "01"


def test_what_only_a_few_orders_know_is_shown_to_nobody(shop):
    rows = [(user, item, f"The {item}") for user, item, _ in shop.rows]
    rows += [(ANN, "one-off", "Ring engraved for Cy")]
    rows += [(f"user{n}@example.com", "ring", f"Ring engraved for no. {n}") for n in range(9)]
    write_csv(shop.orders, [("user_id", "item_id", "title"), *rows])
    shop.train("auto", items=False)
    with shop.client() as client:
        assert ids(client.get("/search", params={"q": "engraved"}).json()) == []
        answer = client.post(
            "/recommend", json={"history": ["one-off"], "limit": 99, "fields": ["title"]}
        )
    assert "engraved" not in answer.text
    assert (answer.json()["unknown_items"], "ring" in ids(answer.json())) == (["one-off"], True)


def test_min_users_is_five_where_that_costs_under_a_hundredth_of_the_likes(shop):
    rows = [(f"u{n}", f"i{(n + k) % 20}", n) for n in range(200) for k in (0, 1)]
    for rare_items, expected in ((1, 5), (2, 3)):
        shop.write_orders(
            rows + [(f"u{n}", f"rare{k}", n) for n in range(3) for k in range(rare_items)]
        )
        assert shop.train("ease", items=False, l2=9).manifest.parameters["min_users"] == expected


def test_an_internal_column_makes_no_tags_and_health_names_no_column(shop):
    shop.edit_products("aisle", "Supplier Name")
    assert shop.train("auto").manifest.counts["tags"] == 9  # the titles' numbers
    assert not shop.command(
        "train", shop.orders, "--items", shop.products, "--column-weight", "supplier_name=1"
    )
    with shop.client() as client:
        keyed, keyless = (client.get("/health", headers=headers) for headers in (WITH_KEY, {}))
    assert ("supplier" in keyed.text, keyed.json()["model"]["users"]) == (True, 90)
    assert "supplier" not in keyless.text
    assert "users" not in keyless.json()["model"]


@pytest.mark.parametrize("option", ["history", "candidates", "exclude_items", "event"])
def test_a_drafts_id_reads_as_an_unknown_one(shop, option):
    header, *rows = shop.products.read_text().splitlines()
    lines = [f"{row},{'draft' if row.startswith('tea-8') else 'active'}" for row in rows]
    shop.products.write_text("\n".join([f"{header},status", *lines]))
    shop.train()
    with shop.client() as client:

        def answer(item_id):
            if option != "event":
                return client.post("/recommend", json={option: [item_id]}).text
            browse(client, item_id, [item_id])
            return client.post(
                "/recommend", json={"user_id": item_id}, headers=token_for(client, item_id)
            ).text

        assert answer("tea-8") == answer("tea-9").replace("tea-9", "tea-8")
        assert (
            client.post("/recommend", json={"history": ["tea-8"]}, headers=WITH_KEY).json()[
                "unknown_items"
            ]
            == []
        )
