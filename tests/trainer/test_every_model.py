"""What every kind of model must do, on a shop whose customers keep to one aisle."""

from typing import get_args

import pyarrow.parquet as pq
import pytest

import easerve
from easerve.catalogue.edits import Edit
from easerve.errors import RequestError
from easerve.settings import Settings
from tests.shops import Shop, ids
from trainer.dataset.loading import load_dataset
from trainer.models.kinds import KINDS
from trainer.pipeline import train
from trainer.recipe import ModelName
from trainer.tune.training import tune_and_fit

CASES = [
    (name, solver)
    for name in get_args(ModelName)
    for solver in ("exact", "blocks")[: 1 + bool(KINDS[name].inverses)]
]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def trained(request, tmp_path_factory):
    shop, (name, solver) = Shop(tmp_path_factory.mktemp("shop")), request.param
    shop.write_orders([*shop.rows, ("user1@example.com", "tea-rare", 1_700_000_000)])
    recipe = shop.recipe(name, solver=solver, **({"history_decay": 1} if name == "auto" else {}))
    train(recipe, Settings(home=shop.home))
    return shop, recipe, easerve.load(shop.home)


def test_the_command_offers_every_kind_but_the_baselines():
    assert {*get_args(ModelName), "popularity", "item-knn"} == set(KINDS)


def test_it_finds_the_aisle_and_leaves_the_history_out(trained):
    listed = ids(trained[2].recommend(history=["bike-0", "bike-1"], limit=30))
    assert {item.split("-")[0] for item in listed[:3]} == {"bike"}
    assert len(listed) == 25


def test_an_empty_an_unknown_and_a_rare_history_get_popular_items(trained):
    popular = trained[2].recommend()["items"]
    assert {item["source"] for item in popular} == {"popular"}
    for history in (["nope"], ["tea-rare"]):
        assert trained[2].recommend(history=history)["items"] == popular


def test_pages_join_up_and_scores_fall(trained):
    def page(offset, limit):
        return trained[2].recommend(history=["tea-0"], offset=offset, limit=limit)["items"]

    assert page(0, 7) + page(7, 19) == page(0, 26)
    scores = [item["score"] for item in page(0, 26)]
    assert scores == sorted(scores, reverse=True)


def test_it_explains_itself_unless_it_solves_on_request(trained):
    _, recipe, model = trained
    assert model.scorer.solves == KINDS[recipe.fitting.model].solves
    if model.scorer.solves:
        with pytest.raises(RequestError, match="not a sum"):
            model.recommend(history=["tea-0"], explain=True)
    else:
        first = model.recommend(history=["tea-0"], explain=True)["items"][0]
        assert first["because"] == [
            {"item_id": "tea-0", "contribution": pytest.approx(first["score"])}
        ]


def test_evaluation_batch_scoring_and_a_request_give_one_list(trained, tmp_path):
    shop, recipe, model = trained
    data, fitting = load_dataset(recipe.interactions, recipe.reading), recipe.fitting
    fitted = tune_and_fit(KINDS[fitting.model], data, model.manifest.parameters, fitting)
    (evaluated,) = fitted.pipelines["discover"].run(data.histories.span(slice(0, 1)), 4).items
    assert not shop.command(
        "recommend", shop.orders, "--limit=4", "--out", tmp_path / "out.parquet"
    )
    bought = [item for _, item, _ in sorted(shop.rows[:4], key=lambda row: row[2])]
    expected = ids(model.recommend(history=bought, limit=4))
    assert data.listing.ids.take(evaluated).to_pylist() == expected
    assert pq.read_table(tmp_path / "out.parquet")["item_id"][:4].to_pylist() == expected


def test_it_answers_every_intent(trained):
    history = ["tea-0", "tea-1", "tea-0", "bike-3", "tea-0", "tea-1"]

    def listed(intent):
        return ids(trained[2].recommend(history=history, intent=intent, limit=30, explain=True))

    assert listed("again") == ["tea-0", "tea-1", "bike-3"]
    assert listed("next")[:2] == ["tea-0", "tea-1"]
    assert len(listed("next")) == 27
    popular = ids(trained[2].recommend(limit=30))
    assert listed("popular") == [item for item in popular if item not in history]


def test_an_item_that_is_newer_than_the_model_takes_part(trained):
    model = trained[2]
    fields = {"title": ("A kettle", 0), "aisle": ("tea", 0)}
    model = model.edited({"kettle": Edit(added=True, fields=fields)}, "1")
    assert "kettle" in ids(model.recommend(history=["tea-0"], limit=9))
    assert ids(model.recommend(history=["kettle"]))[0].startswith("tea")
