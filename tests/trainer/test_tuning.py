import numpy as np
import pytest

from easerve.registry.registry import Registry
from easerve.settings import Settings
from trainer.models.parameters import ParameterGrid
from trainer.pipeline import train
from trainer.recipe import Fitting
from trainer.sample import write_sample
from trainer.tune.search import Search

GRID = ParameterGrid(tuple(range(10)), 5)


def test_the_search_finds_the_peak_in_each_direction():
    def measure(p):
        return np.full(5, -((p["a"] - 8) ** 2) - (p["b"] - 1) ** 2)

    search = Search({"a": 5, "b": 5}, measure, lambda: None)
    search.climb({"a": GRID, "b": GRID})
    assert search.best == {"a": 8, "b": 1}


def test_a_gain_within_noise_is_not_taken():
    noise = np.tile([1, -1], 50)
    search = Search({"a": 5}, lambda p: p["a"] * (noise + 0.001), lambda: None)
    search.climb({"a": GRID})
    assert search.best == {"a": 5}


def test_train_tunes_what_is_open_and_records_the_trials(tmp_path):
    recipe = write_sample(tmp_path)
    recipe = recipe.model_copy(update={"fitting": Fitting(model="add-ease", set=["l2_tags=7"])})
    manifest = train(recipe, Settings(home=tmp_path))
    trials = manifest.tuning["trials"]
    assert manifest.tuning["split"] == "time"
    assert {trial["parameters"]["l2_tags"] for trial in trials} == {7}
    assert len({trial["parameters"]["blend"] for trial in trials}) > 1
    chosen = next(trial for trial in trials if trial["parameters"] == manifest.parameters)
    assert manifest.metrics["ndcg@20"] == pytest.approx(chosen["score"])
    assert chosen["score"] > trials[0]["score"]
    pairs = {line.rsplit(",", 2)[0] for line in (tmp_path / "orders.csv").read_text().split()[1:]}
    assert Registry(Settings(home=tmp_path)).load().manifest.counts["interactions"] == len(pairs)
    in_another_home = train(recipe, Settings(home=tmp_path / "other"))
    assert (in_another_home.tuning, in_another_home.intents) == (manifest.tuning, manifest.intents)


def test_with_nothing_open_or_too_little_data_it_fits_once(shop):
    assert shop.train("ease", l2=3).manifest.tuning is None
    assert shop.train("ease").manifest.parameters == {"l2": 100, "min_users": 3}
