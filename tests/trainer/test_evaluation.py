import json
from dataclasses import replace

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from easerve.errors import SettingsError
from tests.matrices import binary, dataset_of, histories_of, randoms
from tests.shops import write_csv
from trainer import commands
from trainer.dataset.loading import load_dataset
from trainer.evaluate.metrics import hits_in, per_user
from trainer.evaluate.report import judge, lists_for
from trainer.evaluate.splits import from_file, make_split, with_share_of_users
from trainer.models.fitter import Fitter, pipeline_of
from trainer.models.kinds import KINDS
from trainer.recipe import Reading
from trainer.solvers.exact import Exact


def pipeline(kind, data, **parameters):
    return pipeline_of(Fitter(KINDS[kind], data, 1, Exact()).fit(parameters), data, parameters)


def pairs(histories):
    return set(zip(histories.owners.tolist(), histories.items.tolist(), strict=True))


@pytest.fixture
def data(shop):
    shop.write_orders(shop.rows + [(user, item, time + 5) for user, item, time in shop.rows[::3]])
    return load_dataset(shop.orders, Reading(items=shop.products))


@given(random=randoms, k=st.integers(1, 12))
def test_metrics_agree_with_trec_eval(random, k):
    held_out = binary(random, 30, 8, density=random.random()).T
    lists = np.array([random.permutation(30)[:12] for _ in held_out])
    truth = {str(u): {str(i): 1 for i in row.nonzero()[0]} for u, row in enumerate(held_out)}
    run = {str(u): {str(i): -float(r) for r, i in enumerate(row)} for u, row in enumerate(lists)}
    asked = {f"{name}.{k}" for name in ("ndcg_cut", "recall", "P", "map_cut")}
    theirs = pytrec_eval.RelevanceEvaluator(truth, asked).evaluate(run)
    counts = held_out.sum(1).astype(int)
    capping = counts / np.minimum(counts, k)  # trec_eval divides by all held-out items
    hits = hits_in(lists, histories_of(held_out))
    for ours, name, factor in (
        ("ndcg", "ndcg_cut", 1),
        ("recall", "recall", 1),
        ("capped-recall", "recall", capping),
        ("precision", "P", 1),
        ("map", "map_cut", capping),
    ):
        expected = np.array([theirs[user][f"{name}_{k}"] for user in truth]) * factor
        np.testing.assert_allclose(per_user(f"{ours}@{k}", hits, counts), expected)


@pytest.mark.parametrize("method", ["time", "last", "random", "leave-one-out", "unseen-users"])
def test_held_out_items_are_in_no_history_and_repeat_for_a_seed(data, method):
    split = make_split(data, method, seed=1)
    assert len(split.histories) == len(split.held_out) > 0
    assert not pairs(split.histories) & pairs(split.held_out)
    assert pairs(make_split(data, method, seed=1).held_out) == pairs(split.held_out)
    assert len(pairs(data.histories) - pairs(split.train.histories)) >= len(split.held_out.items)


def test_each_split_holds_out_what_it_says(data):
    split = make_split(data, "time", 0)
    assert split.train.log.times.max() < split.held_out.times.min()
    split = make_split(data, "last", 0)
    assert (split.histories.times < split.held_out.times[split.histories.owners]).all()
    assert set(make_split(data, "leave-one-out", 0).held_out.lengths) == {1}
    split = make_split(data, "unseen-users", 0)
    assert (split.train.log.lengths == 0).sum() == len(split.histories) == 9
    fewer = with_share_of_users(split, 1 / 3, 0)
    assert (fewer.train.log.lengths > 0).sum() == 27
    with pytest.raises(SettingsError, match="needs timestamps"):
        make_split(replace(data, clock=None), "time", 0)


def test_a_test_file_may_name_unknown_users_and_items(data, shop, tmp_path):
    user, seen, _ = shop.rows[0]
    rows = [("user_id", "item_id"), (user, seen), (user, "tea-8"), (user, "new"), ("z", "tea-0")]
    split = from_file(data, write_csv(tmp_path / "test.csv", rows), Reading())
    assert (split.histories.lengths.tolist(), split.held_out.lengths.tolist()) == ([4, 0], [2, 1])
    report = judge(pipeline("popularity", data), split, ["recall@27"])
    assert report.accuracy["recall@27"].mean == 0.75
    assert report.cold_items.mean == 0.5


def test_a_model_that_ties_everything_scores_as_popularity_does():
    data = dataset_of(binary(np.random.default_rng(0), 80, 40), [(1, np.eye(40))])
    split = make_split(data, "random", 0)
    silent = pipeline("add-ease", split.train, l2=1, l2_tags=1, blend=0)
    assert judge(silent, split, ["ndcg@5"]) == judge(
        pipeline("popularity", split.train), split, ["ndcg@5"]
    )


def test_spread_and_intervals_agree_with_scipy(data):
    split = make_split(data, "random", 0)
    ease = pipeline("ease", split.train, l2=10)
    report, lists = judge(ease, split, ["precision@3"]), lists_for(ease, split, 3)
    listed, counts = np.unique(lists, return_counts=True)
    head = np.argsort(-split.train.item_users, kind="stable")[:7]
    assert report.entropy == pytest.approx(stats.entropy(counts, base=2))
    assert report.coverage == len(listed) / 27
    assert report.long_tail_share == pytest.approx(1 - np.isin(lists, head).mean())
    error = stats.sem(hits_in(lists, split.held_out).mean(1))
    assert report.accuracy["precision@3"].margin == pytest.approx(1.96 * error)
    assert sum(figure.users for figure in report.by_taste.values()) == 90


def test_the_command_prints_a_table_and_writes_json(shop, tmp_path, capsys):
    out = tmp_path / "out.json"
    models, reading = ("ease", "lrec"), Reading(items=shop.products)
    commands.evaluate(shop.orders, model=models, split="random", json=out, reading=reading)
    results = json.loads(out.read_text())["models"]
    ndcg = {model: result["accuracy"]["ndcg@10"]["mean"] for model, result in results.items()}
    assert min(ndcg["ease"], ndcg["lrec"], ndcg["item-knn"]) > 1.5 * ndcg["popularity"]
    assert f"{ndcg['ease']:.4f}" in capsys.readouterr().out
