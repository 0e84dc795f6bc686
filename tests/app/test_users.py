"""User histories, events and erasure."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from easerve.settings import Settings
from tests.servers import EASERVE, Postgres, eventually, running
from tests.shops import WITH_KEY, ids, write_csv
from trainer.pipeline import train
from trainer.recipe import Recipe

ANN = "user0@example.com"


def post(client, *events, headers=WITH_KEY):
    return client.post("/events", json={"events": list(events)}, headers=headers).raise_for_status()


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
        assert items_for(client, user_id=ANN) != items_for(client)
        client.post("/users/forget", json={"user_ids": [ANN]}, headers=WITH_KEY).raise_for_status()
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


def test_an_event_expires_from_lists_from_training_and_from_the_database(shop):
    likes = shop.train().manifest.counts["interactions"]
    with (
        shop.client(event_days=30) as client,
        closing(sqlite3.connect(shop.home / "state.db")) as state,
    ):
        post(client, *({"user_id": ANN, "item_id": item} for item in ("bike-0", "bike-1")))
        assert not {"bike-0", "bike-1"} & unseen(client, ANN)
        with state:
            state.execute(
                "update events set received_at = received_at - 31 * 86400 where item_id = 'bike-0'"
            )
        assert {"bike-0", "bike-1"} & unseen(client, ANN) == {"bike-0"}
        settings = Settings(home=shop.home, event_days=30)
        assert train(shop.recipe(), settings).counts["interactions"] == likes + 1
        with running(*EASERVE, "worker", "--home", shop.home, env={"EASERVE_EVENT_DAYS": "30"}):
            eventually(
                lambda: state.execute("select item_id from events").fetchall() == [("bike-1",)]
            )


def test_after_a_restore_old_state_is_back_and_new_events_count(shop, tmp_path):
    shop.train()
    with shop.client() as client:
        post(client, {"user_id": ANN, "item_id": "bike-0"})
        client.patch("/items/book-0", json={"hidden": True}, headers=WITH_KEY)
        with (
            closing(sqlite3.connect(shop.home / "state.db")) as state,
            closing(sqlite3.connect("copy.db")) as copy,
        ):
            state.backup(copy)
        post(client, *({"user_id": "other", "item_id": f"book-{n}"} for n in range(5)))
        client.patch("/items/book-1", json={"hidden": True}, headers=WITH_KEY)
    shop.train()
    for path in shop.home.glob("state.db*"):
        path.unlink()
    shutil.copy("copy.db", shop.home / "state.db")
    with shop.client() as client:
        post(client, {"user_id": ANN, "item_id": "bike-1"})
        assert {"bike-0", "bike-1", "book-0", "book-1"} & unseen(client, ANN) == {"book-1"}
    assert shop.retrain().kind == "cease"


SEQUENCES = [
    (["purchase", "impression"], 1),
    (["impression"], None),
    (["purchase", "remove_from_cart"], 1),
    (["add_to_cart", "product_removed_from_cart"], 0.2),
    (["remove_from_cart"], None),
    (["Product Added", "product_viewed"], 0.5),
    (["product_viewed"], 0.2),
    (["Order Completed", "thumbs_down"], 0),
    (["purchase", "refund", "click"], 0.2),
]


@pytest.mark.parametrize("exported", [0, 1, 9], ids=["posted", "the first exported", "exported"])
def test_each_kind_of_event_means_the_same_posted_and_in_a_file(shop, exported):
    rows = [
        (f"visitor{number}", "bike-0", 1_700_000_000 + place, name)
        for number, (names, _) in enumerate(SEQUENCES)
        for place, name in enumerate(names)
    ]
    in_file = [row for row in rows if row[2] - 1_700_000_000 < exported]
    header = "user_id", "item_id", "timestamp", "event"
    write_csv(shop.orders, [header, *((*row, "purchase") for row in shop.rows), *in_file])
    shop.train()
    with shop.client() as client:
        for row in rows:
            if row not in in_file:
                post(client, dict(zip(header, row, strict=True)))
        for _ in ("as served", "as trained"):
            for number, (names, weight) in enumerate(SEQUENCES):
                history = [] if weight is None else [{"item_id": "bike-0", "weight": weight}]
                assert items_for(client, user_id=f"visitor{number}") == items_for(
                    client, history=history
                ), names
            version = shop.train().manifest.version
            eventually(lambda v=version: v in client.get("/health").text)


def test_an_unknown_event_is_named_and_weighs_nothing_until_it_is_given_a_weight(client, shop):
    events = (
        {"user_id": "new", "item_id": i, "event": e}
        for i, e in (("tea-0", "veiw"), ("tea-1", "impression"))
    )
    assert post(client, *events).json() == {"accepted": 2, "unknown_events": ["veiw"]}
    assert items_for(client, user_id="new") == items_for(client)
    assert post(client, {"user_id": ANN, "item_id": "tea-0"}).json() == {"accepted": 1}
    shop.command("train", shop.orders, "--event-weight", "veiw=view")
    eventually(lambda: '"auto"' in client.get("/health").text)
    assert items_for(client, user_id="new") == items_for(
        client, history=[{"item_id": "tea-0", "weight": 0.2}]
    )


def test_a_token_cannot_backdate_an_event(shop):
    shop.train("auto", history_decay=2)
    with shop.client() as client:
        token = client.post("/tokens", json={"user_id": ANN}, headers=WITH_KEY).json()["token"]
        event = {"user_id": ANN, "item_id": "bike-0", "timestamp": "1990-01-01T00:00:00Z"}
        assert items_for(client, user_id=ANN)[0]["item_id"].startswith("tea")
        post(client, event, headers={"Authorization": f"Bearer {token}"})
        assert items_for(client, user_id=ANN)[0]["item_id"].startswith("bike")


def test_backup_and_restore_keep_later_erasures(shop, settings, monkeypatch):
    if url := settings.get("database_url"):
        monkeypatch.setenv("EASERVE_DATABASE_URL", url)
    shop.train()
    with shop.client() as client:
        post(client, *({"user_id": user, "item_id": "bike-0"} for user in (ANN, "bob")))
        client.patch("/items/book-0", json={"hidden": True}, headers=WITH_KEY)
        assert not shop.command("backup", "copy.db")
        client.patch("/items/book-1", json={"hidden": True}, headers=WITH_KEY)
        post(client, {"user_id": ANN, "item_id": "bike-1"})
        client.post("/users/forget", json={"user_ids": ["bob"]}, headers=WITH_KEY)
        assert "not a whole backup" in shop.command("restore", shop.orders)
        assert not shop.command("restore", "copy.db")
        eventually(lambda: "book-1" in unseen(client, ANN))
        assert {"bike-0", "bike-1", "book-0"} & unseen(client, ANN) == {"bike-1"}
        assert "bike-0" in unseen(client, "bob")
    monkeypatch.delenv("EASERVE_DATABASE_URL", raising=False)
    (shop.home / "state.db").write_bytes(b"damaged" * 999)
    assert not shop.command("restore", "copy.db")
    with shop.client() as client:
        assert not {"bike-0", "book-0"} & unseen(client, ANN)
