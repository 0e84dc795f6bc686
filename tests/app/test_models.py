import shutil
from pathlib import Path

import pytest

from easerve import commands
from easerve.errors import RejectedError
from easerve.registry import Registry
from easerve.settings import Settings
from tests.servers import eventually
from tests.shops import WITH_KEY, ids
from trainer.pipeline import Occasion, train


def test_a_rollback_holds_against_the_schedule_until_it_is_released(shop, capsys):
    first, second = (shop.train().manifest.version for _ in range(2))

    def scheduled():
        return train(shop.recipe(), Settings(home=shop.home), occasion=Occasion(scheduled=True))

    with shop.client() as client:
        assert client.post("/models/rollback", headers=WITH_KEY).json()["current"] == first
        eventually(lambda: first in client.get("/health").text)
        assert client.post("/models/rollback", headers=WITH_KEY).status_code == 409
        with pytest.raises(RejectedError, match="rollback holds"):
            scheduled()
        commands.list_versions(home=shop.home)
        assert capsys.readouterr().out.splitlines()[-1].endswith("current, held")
        client.post("/models/release", headers=WITH_KEY)
        assert scheduled().version == client.get("/models", headers=WITH_KEY).json()["current"]
        assert (
            client.post(f"/models/{second}/promote", headers=WITH_KEY).json()["current"] == second
        )
        assert client.get(f"/models/{second}", headers=WITH_KEY).json()["kind"] == "cease"


def test_a_damaged_version_cannot_be_promoted(client, shop):
    old = client.get("/health").json()["model"]["version"]
    shop.train()
    (shop.home / "models" / old / "weights/matrix.npy").write_bytes(b"half")
    assert (
        client.post(f"/models/{old}/promote", headers=WITH_KEY).json()["code"] == "unusable_version"
    )
    assert client.post("/models/other/promote", headers=WITH_KEY).status_code == 404


def test_old_versions_are_pruned_but_never_one_in_use(shop):
    settings = Settings(home=shop.home, keep_versions=1)
    registry, in_use = Registry(settings), shop.train().manifest.version
    registry.mark_in_use(in_use)
    later = [train(shop.recipe(), settings).version for _ in range(4)]
    assert registry.versions() == [in_use, *later[-2:]]


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parents[1].glob("homes/*/")), ids=lambda p: p.name
)
def test_a_home_from_each_release_still_opens_whole(shop, stored):
    """Never regenerate these homes. Add one when a format changes."""
    shutil.copytree(stored, shop.home)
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
