import os

import pytest

import easerve
from easerve import commands
from easerve.errors import EaserveError, RejectedError
from easerve.registry.registry import Registry
from easerve.settings import Settings
from tests.servers import eventually
from tests.shops import WITH_KEY, Interrupting, ids
from trainer.pipeline import train


def test_a_rollback_holds_against_the_schedule_until_it_is_released(shop, capsys):
    first, second = (shop.train().manifest.version for _ in range(2))

    def scheduled():
        return shop.retrain(scheduled=True)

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
    registry, elsewhere, here = Registry(settings), *(shop.train().manifest.version for _ in "12")
    for version in (elsewhere, here):  # only the last is this machine's last good one
        registry.mark_in_use(version)
    later = [train(shop.recipe(), settings).version for _ in range(4)]
    assert registry.versions() == [elsewhere, here, *later[-2:]]
    os.utime(shop.home / "models" / f"{elsewhere}.in-use", (0, 0))
    registry.prune()
    assert registry.versions() == [here, *later[-2:]]


def current(shop):
    return Registry(Settings(home=shop.home)).current()


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_running_job_does_not_undo_a_rollback(shop, scheduled):
    first = shop.train("ease").manifest.version
    shop.train("cease")
    rollback = Interrupting("Fitting", lambda: shop.command("models", "rollback"))
    with pytest.raises(RejectedError):
        shop.retrain(progress=rollback, scheduled=scheduled)
    assert current(shop) == first
    assert shop.retrain().kind == "ease"


def test_a_job_that_was_queued_before_a_rollback_does_not_end_its_hold(shop):
    first, _ = shop.train().manifest.version, shop.train()
    with shop.client() as client:
        client.post("/retrain", headers=WITH_KEY)
        client.post("/models/rollback", headers=WITH_KEY)
    with pytest.raises(RejectedError, match="rollback holds"):
        shop.retrain(scheduled=True)  # the job that waits serves this request too
    assert current(shop) == first


def test_a_running_job_does_not_undo_a_training_by_hand(shop):
    shop.train()
    by_hand = Interrupting(
        "Fitting", lambda: shop.command("train", shop.orders, "--exclude-item=tea-0")
    )
    with pytest.raises(RejectedError):
        shop.retrain(progress=by_hand)
    shop.retrain()
    assert "tea-0" not in ids(easerve.load(shop.home).recommend(limit=30))


def test_a_long_training_by_hand_outranks_a_job_that_ran_meanwhile(shop):
    shop.train("cease")
    manifest = train(
        shop.recipe("ease"), Settings(home=shop.home), Interrupting("Fitting", shop.retrain)
    )
    assert current(shop) == manifest.version


@pytest.mark.parametrize("stage", ["Checking", "Publishing"])
def test_a_cancelled_job_publishes_nothing(client, shop, stage):
    def cancel():
        job_id = client.get("/jobs", headers=WITH_KEY).json()[0]["job_id"]
        assert (
            client.post(f"/jobs/{job_id}/cancel", headers=WITH_KEY).json()["error"] == "Cancelled."
        )

    before = current(shop)
    with pytest.raises(EaserveError, match="Cancelled"):
        shop.retrain(progress=Interrupting(stage, cancel))
    assert Registry(Settings(home=shop.home)).versions() == [current(shop)] == [before]


def test_a_hold_keeps_the_model_and_lets_the_catalogue_move_on(shop):
    first, _ = shop.train().manifest.version, shop.train()
    shop.command("models", "rollback")
    shop.edit_products("tea,5.5,", "tea,8,")
    with pytest.raises(RejectedError, match="rollback holds"):
        shop.retrain(scheduled=True)
    answer = easerve.load(shop.home).recommend(filter="price = 8")
    assert (answer["model_version"], ids(answer)) == (first, ["tea-0"])


def test_a_promoted_version_brings_its_recipe_and_its_items_file(shop, tmp_path):
    shop.train("cease")
    few = tmp_path / "few.csv"
    few.write_text("\n".join(shop.products.read_text().splitlines()[:6]))
    assert shop.command("train", shop.orders, "--items", few, "--model=ease") == 3
    rejected = Registry(Settings(home=shop.home)).versions()[-1]
    assert shop.retrain().kind == "cease"
    shop.command("models", "promote", rejected)
    assert shop.retrain().kind == "ease"
    assert len(ids(easerve.load(shop.home).recommend(limit=30))) == 5
