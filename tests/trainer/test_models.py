import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from easerve.errors import DataError, SettingsError
from tests.matrices import binary, dataset_of, ease, matrix_of, randoms
from trainer.models.fitter import Fitter
from trainer.models.kinds import KINDS
from trainer.solvers.exact import Exact

# Few rows take the dual form, and many the primal.
forms = pytest.mark.parametrize("rows", [4, 70], ids=["dual", "primal"])
ridges = st.floats(1, 300)
ITEMS = 30


def fitted(kind, data, min_users=1, **parameters):
    return matrix_of(Fitter(KINDS[kind], data, min_users, Exact()).fit(parameters), data.item_count)


@forms
@given(random=randoms, l2=ridges)
def test_ease_is_equation_2(rows, random, l2):
    users = binary(random, rows, ITEMS)
    expected = ease(users, np.ones(rows), l2)
    np.testing.assert_allclose(fitted("ease", dataset_of(users), l2=l2), expected, atol=2e-5)


@forms
@given(random=randoms, l2=ridges, alpha=st.floats(0.01, 5))
def test_cease_is_equation_7_with_weights_for_users_and_columns(rows, random, l2, alpha):
    users, genres, brands = (binary(random, rows, ITEMS) for _ in range(3))
    user_weights = random.uniform(0, 3, rows)
    data = dataset_of(users, [(2, genres), (0.5, brands)], user_weights)
    weights = np.r_[user_weights, np.full(rows, 2 * alpha), np.full(rows, 0.5 * alpha)]
    expected = ease(np.vstack([users, genres, brands]), weights, l2)
    np.testing.assert_allclose(fitted("cease", data, l2=l2, tag_weight=alpha), expected, atol=1e-4)


@forms
@given(random=randoms, l2=ridges, l2_tags=ridges, blend=st.floats(0, 1))
def test_add_ease_is_equation_9(rows, random, l2, l2_tags, blend):
    users, tags = binary(random, rows, ITEMS), binary(random, rows, ITEMS)
    user_weights = random.uniform(0, 3, rows)
    expected = blend * ease(users, user_weights, l2)
    expected += (1 - blend) * ease(tags, np.full(rows, 2), l2_tags)
    data = dataset_of(users, [(2, tags)], user_weights)
    actual = fitted("add-ease", data, l2=l2, l2_tags=l2_tags, blend=blend)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@forms
@given(random=randoms, l2=ridges)
def test_lrec_sq_is_a_ridge_regression_for_each_user_with_an_intercept(rows, random, l2):
    users, tags = binary(random, rows, ITEMS), binary(random, 3, ITEMS)
    features = np.vstack([users, 2 * tags]).T
    expected = Ridge(alpha=l2).fit(features, users.T).predict(features).T
    actual = users @ fitted("lrec-sq", dataset_of(users, [(1, tags)]), l2=l2, tag_weight=4)
    np.testing.assert_allclose(actual[users == 0], expected[users == 0], atol=1e-4)


@pytest.mark.parametrize("kind", ["cease", "add-ease", "lrec-sq"])
def test_trials_that_reuse_work_give_what_a_fresh_fit_does(kind):
    random = np.random.default_rng(0)
    data = dataset_of(binary(random, 70, ITEMS), [(1, binary(random, 9, ITEMS))])
    fitter = Fitter(KINDS[kind], data, 1, Exact(reuse=True), reuse=True)
    parameters = {"l2": 5, "l2_tags": 5, "tag_weight": 1, "blend": 0.5}
    for change in ({}, {"blend": 0.2}, {"l2": 50}, {"tag_weight": 3}, {"l2_tags": 1}, {}):
        actual = matrix_of(fitter.fit(parameters | change), ITEMS)
        fitter.keep()
        np.testing.assert_allclose(actual, fitted(kind, data, **parameters | change), atol=1e-6)


def test_item_knn_keeps_each_items_nearest_by_cosine():
    random = np.random.default_rng(0)
    users = binary(random, 70, ITEMS) * random.uniform(0.5, 1, (70, ITEMS))
    unit = users / np.linalg.norm(users, axis=0)
    cosine = unit.T @ unit - np.eye(ITEMS)
    expected = cosine * (cosine >= np.sort(cosine, axis=1)[:, [-5]])
    actual = fitted("item-knn", dataset_of(users), neighbours=5)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_a_rare_item_says_nothing_about_its_buyer():
    users = np.array([[1, 1, 1], [1, 1, 0], [1, 1, 0]], float)
    weights = fitted("ease", dataset_of(users), l2=1, min_users=3)
    assert weights[0, 1] > 0
    assert not weights[2].any()
    assert not weights[:, 2].any()


@pytest.mark.parametrize("kind", ["cease", "add-ease", "auto"])
def test_an_item_with_only_tags_is_recommended_and_works_as_a_history(shop, kind):
    model = shop.train(kind)
    for history, expected in (("tea-8", "tea-1"), ("tea-1", "tea-8")):
        items = model.recommend(history=[history], limit=26)["items"]
        assert {item["item_id"]: item["score"] for item in items}[expected] != 0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"l2": 0}, "above 0"),
        ({"l2": "nan"}, "needs a number"),
        ({"blend": 2}, "between 0 and 1"),
        ({"lambda": 1}, "no parameter 'lambda'"),
        ({"min_users": 1.5}, "whole number"),
    ],
)
def test_a_bad_parameter_is_named(shop, parameters, message):
    with pytest.raises(SettingsError, match=message):
        shop.train("add-ease", **parameters)


def test_data_that_cannot_teach_the_model_is_refused(shop):
    with pytest.raises(DataError, match="needs tags"):
        shop.train("cease", items=False)
    with pytest.raises(DataError, match="No item has 500 users"):
        shop.train("ease", min_users=500)
