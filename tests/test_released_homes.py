"""Homes that earlier releases wrote. Never regenerate them. Add one when a format changes."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.servers import eventually
from tests.shops import WITH_KEY, ids

HOMES = Path(__file__).with_name("homes")


def test_every_layout_of_format_1_opens(shop):
    shutil.copytree(HOMES / "format-1", shop.home)
    with shop.client(event_days=36_500) as client:
        versions = client.get("/models", headers=WITH_KEY).json()["versions"]
        assert [version["kind"] for version in versions] == ["auto", "cease", "lrec"]
        assert client.get("/jobs", headers=WITH_KEY).json()[0]["status"] == "succeeded"
        assert client.get("/items/tea-1", headers=WITH_KEY).json()["fields"]["price"] == 99

        def listed(**body):
            return ids(
                client.post("/recommend", json=body | {"limit": 30}, headers=WITH_KEY).json()
            )

        for version in (entry["version"] for entry in versions):
            client.post(f"/models/{version}/promote", headers=WITH_KEY)
            eventually(lambda v=version: v in client.get("/health").text)
            assert listed(history=["bike-0"])[0].startswith("bike")
            assert not {"book-0", "tea-2", shop.rows[0][1]} & set(
                listed(user_id="user0@example.com")
            )
            assert listed(user_id="user1@example.com") == listed()  # erased


@pytest.mark.parametrize("first", ["serve", "roll back"])
def test_a_used_home_gives_the_same_lists_retrains_and_rolls_back(shop, tmp_path, first):
    """`answers.json` has what the release answered, for its current version and the one before."""
    shutil.copytree(HOMES / "format-1-used", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(shop.home / "state.db")) as database, database:
        database.execute("update documents set value = replace(value, '/data', ?)", [str(tmp_path)])
    recorded = json.loads((tmp_path / "answers.json").read_text())
    current, earlier = recorded["versions"]

    def check(version):
        eventually(lambda: version["name"] in client.get("/health").text)
        for body, expected in zip(recorded["requests"], version["answers"], strict=True):
            answer = client.post("/recommend", json=body, headers=WITH_KEY).json()
            assert ids(answer) == [item_id for item_id, _ in expected], body
            scores = [item["score"] for item in answer["items"]]
            assert scores == pytest.approx([score for _, score in expected], abs=1e-6)

    if first == "roll back":
        assert not shop.command("models", "rollback")
    with shop.client(event_days=36_500) as client:
        check(current if first == "serve" else earlier)
        token = {"Authorization": f"Bearer {recorded['token']}"}
        asked = client.post("/recommend", json={"user_id": "user0@example.com"}, headers=token)
        assert asked.status_code == 200
        client.post(f"/models/{current['name']}/promote", headers=WITH_KEY)

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EASERVE_EVENT_DAYS", "36500")
            new = shop.retrain()
        assert (new.kind, new.recipe["reading"]["exclude_item"]) == ("auto", ["book-7"])
        assert (new.counts["users"], new.counts["items"]) == (90, 29)  # one erased, one from events
        eventually(lambda: new.version in client.get("/health").text)
        listed = ids(client.post("/recommend", json={"limit": 40}).json())
        assert {"kettle", "teapot"} <= set(listed)
        assert not {"book-7", "tea-2", "bike-1"} & set(listed)
        assert client.get("/items/tea-1", headers=WITH_KEY).json()["fields"]["price"] == 99

        assert (
            client.post("/models/rollback", headers=WITH_KEY).json()["current"] == current["name"]
        )
        eventually(lambda: current["name"] in client.get("/health").text)
        assert set(ids(client.post("/recommend", json={"limit": 40}).json())) == set(listed)
