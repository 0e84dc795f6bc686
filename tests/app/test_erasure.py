"""One person under several names, and forgetting them everywhere."""

import shutil

import pytest

from easerve.activity.users import user_key
from easerve.registry.registry import Registry
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.documents import user_secret
from tests.app.test_access import ANN, token_for
from tests.app.test_users import items_for, post, unseen
from tests.servers import eventually
from tests.shops import WITH_KEY, Interrupting, write_csv
from tests.test_released_homes import HOMES


def forget(client, *user_ids):
    return client.post("/users/forget", json={"user_ids": user_ids}, headers=WITH_KEY).json()


def key_of(shop, user_id):
    with Database(Settings(home=shop.home)) as database:
        return user_key(user_id, user_secret(database))


def in_versions(shop, user_id):
    key, files = key_of(shop, user_id), (shop.home / "models").rglob("*.npy")
    return any(key in path.read_bytes() for path in files)


@pytest.fixture
def named_twice(shop):
    """Customer 0 is Ann, who also ordered once as a guest. Customers 1 and 2 gave one address."""
    shared = dict.fromkeys(("user1@example.com", "user2@example.com"), "till@example.com")
    rows = [(user[4:-12], shared.get(user, user), item, time) for user, item, time in shop.rows]
    rows = [(f"c{number}", *rest) for number, *rest in rows] + [
        ("", ANN.upper(), "book-0", 1_700_000_000)
    ]
    write_csv(shop.orders, [("customer_id", "email", "item_id", "timestamp"), *rows])
    assert shop.train().manifest.counts["users"] == 90


def test_an_id_and_an_address_name_one_person(shop, named_twice):
    with shop.client() as client:
        post(client, {"user_id": ANN, "item_id": "bike-0"}, headers=token_for(client, "c0"))
        post(client, {"user_id": "c0", "item_id": "bike-1"})
        assert items_for(client, user_id=ANN) == items_for(client, user_id="c0")
        assert not {"book-0", "bike-0", "bike-1", shop.rows[0][1]} & unseen(client, ANN)
        assert items_for(client, user_id="till@example.com") == items_for(client)
    assert shop.retrain().counts["users"] == 90


@pytest.mark.parametrize("name", ["c0", ANN])
def test_either_name_erases_the_person_everywhere(shop, named_twice, tmp_path, name):
    shop.train()
    with shop.client() as client:
        post(client, *({"user_id": user, "item_id": "a-private-thing"} for user in ("c0", ANN)))
        assert in_versions(shop, "c0") and in_versions(shop, ANN)
        assert forget(client, name, "stranger") == {"accepted": 2, "known": 1}
        assert not any(
            b"a-private-thing" in path.read_bytes() for path in shop.home.glob("state.db*")
        )
        assert not in_versions(shop, "c0") and not in_versions(shop, ANN)
        assert (
            items_for(client, user_id="c0") == items_for(client, user_id=ANN) == items_for(client)
        )
        other = items_for(client, user_id="c3")
        version = client.post("/models/rollback", headers=WITH_KEY).json()["current"]
        eventually(lambda: version in client.get("/health").text)
        assert items_for(client, user_id="user3@example.com") == other != items_for(client)
    assert not shop.command("recommend", shop.orders, "--out", "lists.csv")
    users = {
        line.split(",")[0].strip('"')
        for line in (tmp_path / "lists.csv").read_text().splitlines()[1:]
    }
    assert users == {f"c{n}" for n in range(1, 90)}
    assert shop.retrain().counts["users"] == 89


def test_erasing_one_customer_spares_another_who_gave_the_same_address(shop, named_twice):
    with shop.client() as client:
        forget(client, "c1")
    assert shop.retrain().counts["users"] == 89


def test_a_user_erased_during_a_job_is_not_in_its_version(client, shop):
    shop.retrain(progress=Interrupting("Fitting", lambda: forget(client, ANN)))
    assert not in_versions(shop, ANN)
    assert len(Registry(Settings(home=shop.home)).load().log) == 89


def test_versions_of_format_1_lose_a_history_too(shop):
    shutil.copytree(HOMES / "format-1", shop.home)
    assert in_versions(shop, "user1@example.com")  # erased under the release that wrote this home
    with shop.client():
        eventually(lambda: not in_versions(shop, "user1@example.com"))
    registry = Registry(Settings(home=shop.home))
    assert [len(registry.load(version).log) for version in registry.versions()] == [89] * 3
