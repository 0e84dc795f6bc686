import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from tests.matrices import binary, dataset_of, randoms, scores_of
from tests.shops import ids
from trainer.models.fitter import Fitter
from trainer.models.kinds import KINDS
from trainer.solvers.exact import Exact


def liblinear(features, history, l2):
    model = LogisticRegression(
        C=1 / l2, solver="liblinear", class_weight="balanced", intercept_scaling=4, tol=1e-8
    )
    return model.fit(features.T, history).predict_proba(features.T)[:, 1]


@pytest.mark.parametrize("count", [1, 3], ids=["alone", "in a batch"])
@given(random=randoms, l2=st.floats(0.5, 1000))
def test_scores_match_scikit_learn_for_known_and_new_histories(count, random, l2):
    users, tags, new = binary(random, 20, 60), binary(random, 8, 60), binary(random, 6, 60)
    scorer = Fitter(KINDS["lrec"], dataset_of(users, [(1, tags)]), 1, Exact()).fit(
        {"l2": l2, "tag_weight": 4}
    )
    features = np.vstack([users, 2 * tags])
    expected = [liblinear(features, history, l2) for history in users[:count]]
    np.testing.assert_allclose(scores_of(scorer, users[:count]), expected, atol=2e-3)
    expected = [liblinear(np.vstack([features, history]), history, l2) for history in new[:count]]
    np.testing.assert_allclose(scores_of(scorer, new[:count]), expected, atol=2e-3)


def test_a_posted_history_is_solved_on_request(shop):
    shop.train("lrec", items=False)
    with shop.client() as client:
        answer = client.post("/recommend", json={"history": ["tea-0"], "limit": 4}).json()
        assert {item.split("-")[0] for item in ids(answer)} == {"tea"}
        assert client.post("/recommend", json={}).json()["items"][0]["source"] == "popular"


def test_a_solve_past_the_time_limit_is_refused(shop):
    shop.train("lrec")
    with shop.client(solve_seconds=1e-9) as client:
        response = client.post("/recommend", json={"history": ["tea-0"]})
    assert (response.status_code, response.json()["code"]) == (503, "solve_timed_out")
