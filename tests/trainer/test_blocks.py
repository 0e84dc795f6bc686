import numpy as np
import pytest
from hypothesis import given
from scipy import sparse

from easerve.errors import SettingsError
from easerve.scoring.sparse import Sparse
from tests.matrices import binary, dataset_of, matrix_of, randoms
from tests.shops import ids
from trainer.models.fitter import Fitter
from trainer.models.kinds import KINDS
from trainer.recipe import Solving
from trainer.solvers.blocks import Blocks, Sizes
from trainer.solvers.exact import Exact
from trainer.solvers.neighbours import affordable_window, nearest
from trainer.tune.plan import Planner

PARAMETERS = {"l2": 5, "l2_tags": 3, "tag_weight": 2, "blend": 0.7}


def weights(kind, data, solver):
    return matrix_of(Fitter(KINDS[kind], data, 1, solver).fit(PARAMETERS), data.item_count)


@pytest.mark.parametrize("kind", ["ease", "cease", "add-ease"])
@given(random=randoms)
def test_blocks_that_hold_every_item_give_the_exact_model(kind, random):
    tags = np.vstack([np.ones(30), binary(random, 5, 30)])
    data = dataset_of(np.vstack([np.ones(30), binary(random, 40, 30)]), [(1, tags)])
    actual = weights(kind, data, Blocks(Sizes(30, 7, 30, 30)))
    np.testing.assert_allclose(actual, weights(kind, data, Exact()), atol=1e-5)


def test_separate_communities_are_found_and_each_column_keeps_its_strongest():
    random = np.random.default_rng(0)
    users = sparse.block_diag([binary(random, 60, 16) for _ in range(8)]).toarray()
    data = dataset_of(users[:, random.permutation(128)] * random.uniform(0.5, 1, users.shape))
    exact = weights("ease", data, Exact())
    kept = np.abs(exact) >= np.sort(np.abs(exact), axis=0)[-5]
    expected = exact * (kept | kept.T)
    np.testing.assert_allclose(
        weights("ease", data, Blocks(Sizes(8, 16, 20, 5))), expected, atol=1e-5
    )


def test_a_row_that_holds_every_item_is_read_through_a_window():
    bot = sparse.csr_array(np.ones((1, 200_000), np.float32))
    assert affordable_window(bot) <= 1000
    found = nearest(bot, bot.tocsc(), 1, count=50, window=9)
    assert sorted(found[[5000]].indices) == [4996, 4997, 4998, 4999, 5001, 5002, 5003, 5004]


@pytest.mark.parametrize("kind", ["cease", "lrec-sq", "auto"])
def test_a_sparse_model_is_published_and_served(shop, kind):
    model = shop.train(kind, solver="blocks")
    assert isinstance(model.scorer, Sparse)
    with shop.client() as client:
        answer = client.post("/recommend", json={"history": ["bike-0"], "limit": 3}).json()
    assert {item.split("-")[0] for item in ids(answer)} == {"bike"}


def test_the_plan_follows_the_memory_allowed():
    users = sparse.random_array((20_000, 20_000), density=5e-4, rng=0, format="csr")

    def plan(**options):
        return Planner(KINDS["ease"], dataset_of(users), 1, Solving(**options)).final()

    assert plan(memory="8GB").name == "exact"
    assert plan(memory="1GB").name == "blocks"
    assert plan(memory="1GB").memory <= 1e9
    with pytest.raises(SettingsError, match=r"needs about 2\.\d GB.*--solver blocks"):
        plan(memory="1GB", solver="exact")
    with pytest.raises(SettingsError, match=r"needs about 0\.\d GB"):
        plan(memory="100MB")
