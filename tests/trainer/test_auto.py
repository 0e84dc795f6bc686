from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from tests.matrices import binary, dataset_of, ease, matrix_of, randoms
from tests.shops import ids
from trainer.dataset.loading import load_dataset
from trainer.models.fitter import Fitter
from trainer.models.kinds import KINDS
from trainer.models.sequence import what_follows
from trainer.recipe import Solving
from trainer.sample import write_sample
from trainer.solvers.exact import Exact
from trainer.tune.training import tune_and_fit


def with_steps(data, random):
    """The same likes at random times, some of them equal."""
    log = data.log
    times = random.integers(9, size=len(log.items)).astype(float)
    order = np.lexsort((times, log.owners))
    return replace(data, log=replace(log, items=log.items[order], times=times[order]))


def follows(log, size):
    counts = np.zeros((size, size))
    for user in range(len(log)):
        history = log.span(slice(user, user + 1))
        steps = np.unique(history.times, return_inverse=True)[1]
        apart = steps[None, :] - steps[:, None]
        counts[np.ix_(history.items, history.items)] += (apart > 0) * (apart <= 5) / (apart + 1e-30)
    return counts / (2 * np.bincount(log.items, minlength=size)[:, None] + 50)


@given(random=randoms)
def test_what_follows_what(random):
    log = with_steps(dataset_of(binary(random, 12, 25, density=0.5)), random).log
    actual = what_follows(log, np.arange(25, dtype=np.int32), 25).toarray()
    np.testing.assert_allclose(actual, follows(log, 25), atol=1e-7)


@given(random=randoms)
def test_auto_is_its_formula(random):
    users, tags = binary(random, 40, 25, density=0.5), binary(random, 6, 25, density=0.5)
    data = with_steps(dataset_of(users, [(1, tags)]), random)

    def normalised(rows, weights):
        return rows * np.sqrt(weights / weights[rows > 0].mean())

    x = normalised(users, users.sum(1, keepdims=True) ** -0.5 * np.ones(25))
    t = normalised(tags, tags.sum(1, keepdims=True) ** -0.25 * tags.sum(0) ** -0.5)
    p = np.linalg.inv(x.T @ x + 2 * t.T @ t + np.diag(5 + 1.5 * (x**2).sum(0)))
    size = 1 + users.sum(0)
    expected = np.eye(25) - p / np.diag(p) + 0.4 * follows(data.log, 25)
    expected *= size[:, None] ** 0.1 * size**-0.2
    parameters = {"l2": 5, "l2_popular": 1.5, "user_norm": 0.5, "sequence": 0.4}
    parameters |= {"tag_weight": 2, "tag_norm": 0.25, "item_norm": 0.5}
    parameters |= {"popular_history": 0.1, "novelty": 0.2}
    actual = matrix_of(Fitter(KINDS["auto"], data, 1, Exact()).fit(parameters), 25)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_with_its_own_terms_off_it_is_ease():
    users = binary(np.random.default_rng(0), 40, 25)
    actual = matrix_of(Fitter(KINDS["auto"], dataset_of(users), 1, Exact()).fit({"l2": 5}), 25)
    np.testing.assert_allclose(actual, ease(users, np.ones(40), 5), atol=1e-5)


def test_on_the_sample_shop_it_learns_the_order_and_beats_plain_ease(tmp_path):
    recipe = write_sample(tmp_path)
    fitted = tune_and_fit(
        KINDS["auto"], load_dataset(recipe.interactions, recipe.reading), {}, Solving()
    )
    scores = {name: r.accuracy["ndcg@20"].mean for name, r in fitted.tuning.reports.items()}
    assert scores["model"] > 1.2 * scores["ease"] > scores["popularity"]
    assert min(fitted.parameters["history_decay"], fitted.parameters["sequence"]) > 0


def test_a_search_that_ends_below_plain_ease_gives_way_to_it():
    random = np.random.default_rng(0)
    tastes = np.repeat(np.eye(10), 6, axis=1)[random.integers(10, size=300)]
    data = dataset_of(tastes * binary(random, 300, 60, 0.5), [(1000, binary(random, 200, 60))])
    fitted = tune_and_fit(KINDS["auto"], data, {}, Solving(time_budget=1e-9))
    assert len(fitted.tuning.trials) == 1
    assert fitted.tuning.reports["model"] == fitted.tuning.reports["ease"]
    assert {name for name, value in fitted.parameters.items() if value} == {"l2", "min_users"}


def test_the_service_weighs_a_history_by_its_order_or_its_timestamps(shop):
    model = shop.train("auto", history_decay=1)

    def scores(*history, **options):
        items = model.recommend(history=history, limit=27, **options)["items"]
        return {item["item_id"]: item["score"] for item in items if "0" not in item["item_id"]}

    def at(item_id, day):
        return {"item_id": item_id, "timestamp": f"2024-01-0{day}"}

    tea, bike = scores("tea-0"), scores("bike-0")
    assert scores("tea-0", "bike-0") == pytest.approx(
        {i: tea[i] / 2 + bike[i] for i in tea}, abs=1e-6
    )
    assert scores("bike-0", "tea-0", "bike-0") == scores("tea-0", "bike-0")
    assert scores(at("bike-0", 2), at("tea-0", 1)) == scores("tea-0", "bike-0")
    basket = scores("tea-0", "bike-0", ordered=False)
    assert basket == pytest.approx({i: tea[i] + bike[i] for i in tea}, abs=1e-6)
    assert (
        basket
        == scores("bike-0", "tea-0", ordered=False)
        == scores(at("tea-0", 1), at("bike-0", 1))
    )


def test_row_order_changes_nothing(shop):
    shop.rows = [(user, item, time // 10**6) for user, item, time in shop.rows]
    matrices = []
    for rows in (shop.rows, shop.rows[::-1]):
        shop.write_orders(rows)
        matrices.append(shop.train("auto").scorer.matrix)
    np.testing.assert_array_equal(*matrices)


def test_popular_means_popular_now_and_a_trend_lifts_scores(shop):
    rows = [(f"old{n}", "tea-5", 1_600_000_000 + n) for n in range(1500)]
    rows += [(f"new{n}", "tea-6", 1_750_000_000 + n) for n in range(900)]
    shop.write_orders(shop.rows + rows)
    flat, trending = (shop.train("auto", trend=t, trend_span=0.1, l2=10) for t in (0, 1))
    assert ids(flat.recommend(limit=1)) == ["tea-6"]
    scales = [
        dict(zip(m.scorer.items, m.scorer.column_scale, strict=True)) for m in (flat, trending)
    ]
    old, new = (flat.catalogue.index[item] for item in ("tea-5", "tea-6"))
    assert scales[1][new] / scales[0][new] > 1 > scales[1][old] / scales[0][old]


def test_noise_does_not_turn_the_model_into_plain_ease():
    start = {"l2": 100, "l2_popular": 2, "user_norm": 0.5, "novelty": 0.1, "popular_history": 0}
    start |= {"tag_weight": 0.4, "tag_norm": 0.5, "item_norm": 0.5, "min_users": 5}
    for seed in range(6):  # data with nothing to learn, on which any lead is noise
        random = np.random.default_rng(seed)
        data = dataset_of(binary(random, 300, 60, 0.1), [(1, binary(random, 9, 60))])
        solving = Solving(time_budget=1e-9, second_stage=False)
        assert tune_and_fit(KINDS["auto"], data, {}, solving).parameters == start
