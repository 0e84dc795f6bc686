import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from trainer.second_stage.boosting import as_arrays, boosted
from trainer.second_stage.examples import Examples


@pytest.mark.parametrize("leaves", [2, 16, 32])
def test_the_kernel_predicts_as_the_library_does(leaves):
    random = np.random.default_rng(leaves)
    table = random.normal(size=(6, 3001)).astype(np.float32)
    table[2] = random.integers(4, size=3001)
    # Neighbouring float32 values, so that a threshold between them is no float32.
    table[3] = np.where(table[3] > 0, np.float32(0.1), np.nextafter(np.float32(0.1), np.float32(1)))
    used = np.array([0, 2, 3, 5])
    wanted = table[0] * table[2] + np.sin(table[5]) + 3 * (table[3] > 0.1)
    model = HistGradientBoostingRegressor(max_iter=30, max_leaf_nodes=leaves)
    model.fit(table[used].T, wanted)
    predicted = as_arrays(model, used).predict(table)
    np.testing.assert_allclose(predicted, model.predict(table[used].T), atol=1e-5)


def test_the_trees_learn_the_factor_that_the_plain_rule_lacks():
    random = np.random.default_rng(0)
    priors, marked = random.random((4000, 8)) + 0.1, random.integers(2, size=(4000, 8))
    taken = (np.log(priors * 3.0**marked) + random.gumbel(size=priors.shape)).argmax(1)
    gains, is_first = (np.arange(8) == taken[:, None]).ravel(), np.arange(32000) % 8 == 0
    parts = (part.ravel().astype(np.float32) for part in (gains, priors))
    trees = boosted(Examples(is_first, is_first, *parts, marked.reshape(1, -1).astype("f4")))
    without, with_it = trees.predict(np.array([[0, 1]], np.float32))
    assert np.exp(with_it - without) == pytest.approx(3, rel=0.1)
