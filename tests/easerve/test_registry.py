import json
from dataclasses import replace

import numpy as np
import pytest

from easerve.activity.users import user_keys
from easerve.errors import ModelError, RejectedError
from easerve.recommend.intents import MAIN
from easerve.registry.registry import Registry
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.documents import user_secret
from trainer.pipeline import train
from trainer.sample import write_sample


def test_a_version_holds_histories_under_keyed_hashes_and_no_user_id_or_path(shop):
    model = shop.train()
    with Database(Settings(home=shop.home)) as database:
        key = user_keys(["user0@example.com"], user_secret(database))
    history = model.version.log.take(np.searchsorted(model.version.people.user_keys, key))
    bought = sorted((row for row in shop.rows[:4]), key=lambda row: row[2])
    assert [model.catalogue.ids[item] for item in history.items] == [row[1] for row in bought]
    stored = b"".join(path.read_bytes() for path in (shop.home / "models").rglob("*.*"))
    assert b"example.com" not in stored
    assert str(shop.orders.parent).encode() not in stored


def test_a_changed_or_missing_file_is_refused(shop):
    folder = shop.home / "models" / shop.train().manifest.version
    path = folder / "catalogue/popularity.npy"
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    with pytest.raises(ModelError, match=r"popularity\.npy is missing or changed"):
        Registry(Settings(home=shop.home)).load()
    path.unlink()
    with pytest.raises(ModelError, match="damaged"):
        Registry(Settings(home=shop.home)).load()


def test_a_newer_format_is_refused(shop):
    path = shop.home / "models" / shop.train().manifest.version / "manifest.json"
    path.write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match="format 99"):
        Registry(Settings(home=shop.home)).load()


def test_weights_that_are_not_finite_are_never_published(shop):
    model, registry = shop.train(), Registry(Settings(home=shop.home))
    broken = replace(
        model.version,
        scorers={MAIN: replace(model.scorer, row_scale=model.scorer.row_scale * np.nan)},
        manifest=model.manifest.model_copy(update={"version": "broken"}),
    )
    with pytest.raises(RejectedError, match="not finite"):
        registry.add(broken)
    assert registry.versions() == [registry.current()] == [model.manifest.version]


def test_real_data_removes_the_sample(shop, tmp_path):
    assert train(write_sample(tmp_path / "sample"), Settings(home=shop.home)).sample
    version = shop.train().manifest.version
    assert Registry(Settings(home=shop.home)).versions() == [version]


def test_a_version_can_hold_several_scorers(shop):
    first, second = shop.train().version, shop.train(solver="blocks").scorer
    registry, manifest = Registry(Settings(home=shop.home)), first.manifest
    named = manifest.model_copy(update={"version": "both"})
    registry.add(replace(first, manifest=named, scorers=first.scorers | {"other": second}))
    scorers = registry.load("both").scorers
    np.testing.assert_array_equal(scorers[MAIN].matrix, first.scorers[MAIN].matrix)
    np.testing.assert_array_equal(scorers["other"].values, second.values)
