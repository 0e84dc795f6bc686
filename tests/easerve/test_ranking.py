import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from easerve.recommend.choices import Choices
from easerve.recommend.pipeline import Items, Pipeline
from easerve.scoring.dense import Dense
from tests.matrices import histories_of, randoms
from trainer.solvers.weights import sparse_weights


def dense(matrix, items):
    places = np.full(len(matrix), -1, np.int32)
    places[items] = np.arange(len(items))
    ones = np.ones(len(items), np.float32)
    inner = np.ascontiguousarray(matrix[np.ix_(items, items)], np.float32)
    return Dense(inner, items.astype(np.int32), places, ones, ones)


def thinned(matrix, items):
    inner = sparse.csr_array(matrix[np.ix_(items, items)], dtype=np.float32)
    return sparse_weights(inner, items.astype(np.int32), len(matrix))


def naive(scores, allowed, popularity, limit):
    def order(item):
        return -scores[item], -popularity[item] if scores[item] == 0 else 0, item

    return sorted(np.flatnonzero(allowed), key=order)[:limit]


@pytest.mark.parametrize("layout", [dense, thinned])
@given(random=randoms, size=st.integers(2, 200), limit=st.integers(1, 220))
def test_lists_match_a_naive_ranker_even_with_ties(layout, random, size, limit):
    modelled = random.permutation(size)[: random.integers(1, size)]
    matrix = np.zeros((size, size))
    matrix[np.ix_(modelled, modelled)] = random.integers(-2, 3, (len(modelled),) * 2)
    matrix *= random.random(matrix.shape) < random.random() ** 2
    available, popularity = random.random(size) < 0.8, random.integers(4, size=size)
    users = (random.random((5, size)) < random.random((5, 1)) ** 3).astype(float)
    lists = Pipeline(layout(matrix, modelled), Items(Choices.of(available, popularity))).run(
        histories_of(users), limit
    )
    for user, items, scores in zip(users, *lists, strict=True):
        expected = naive(user @ matrix, available & (user == 0), popularity, limit)
        assert items[items >= 0].tolist() == expected
        assert scores[items >= 0].tolist() == (user @ matrix)[expected].tolist()


def test_many_histories_at_once_rank_as_each_does_alone():
    random = np.random.default_rng(0)
    scorer = dense(random.normal(size=(900, 900)), np.arange(900))
    pipeline = Pipeline(scorer, Items(Choices.of(np.ones(900, bool), np.ones(900))))
    histories = histories_of(random.random((2 * scorer.batch + 1, 900)) < 0.01)
    alone = [pipeline.run(histories.span(slice(u, u + 1)), 5).items for u in range(len(histories))]
    np.testing.assert_array_equal(pipeline.run(histories, 5).items, np.vstack(alone))


@pytest.mark.parametrize("layout", [dense, thinned])
@pytest.mark.parametrize("share_available", [1, 0.3, 0.05])
def test_a_long_list_from_many_items_matches_it_too(layout, share_available):
    random, size = np.random.default_rng(0), 1500
    matrix = random.integers(-20, 60, (size, size)) * (random.random((size, size)) < 0.2)
    available, popularity = random.random(size) < share_available, random.integers(4, size=size)
    users = (random.random((20, size)) < 0.01 * random.random((20, 1))).astype(float)
    pipeline = Pipeline(layout(matrix, np.arange(size)), Items(Choices.of(available, popularity)))
    for user, items in zip(users, pipeline.run(histories_of(users), 100).items, strict=True):
        expected = naive(user @ matrix, available & (user == 0), popularity, 100)
        assert items[items >= 0].tolist() == expected
