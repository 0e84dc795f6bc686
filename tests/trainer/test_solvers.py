import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from easerve.errors import FitError
from tests.matrices import binary, dataset_of, matrix_of, randoms
from trainer.models.fitter import Fitter
from trainer.models.kinds import KINDS
from trainer.solvers.exact import Exact
from trainer.solvers.gram import gram
from trainer.solvers.inverse import negated_inverse
from trainer.solvers.tail import Tail, cheapest_tail
from trainer.solvers.weights import quantised


def long_tailed(users, items):
    random = np.random.default_rng(0)
    chances = 20 / (np.arange(items) + 20) ** 1.3
    rows = (random.random((users, items)) < chances) * random.uniform(0.5, 1, (users, 1))
    return sparse.csr_array(rows, dtype=np.float32)


@given(random=randoms, rows=st.integers(1, 40), items=st.integers(1, 300))
def test_gram_is_the_upper_triangle(random, rows, items):
    matrix = binary(random, rows, items) * random.random((rows, items))
    actual = gram(sparse.csr_array(matrix, dtype=np.float32))
    np.testing.assert_allclose(actual, np.triu(matrix.T @ matrix), rtol=1e-5)


@pytest.mark.parametrize("size", [1, 2, 63, 65, 129, 1300])
def test_the_sweep_inverts_across_panels_and_tiles(size):
    factor = np.random.default_rng(size).normal(size=(size, size))
    matrix = factor @ factor.T / size + np.eye(size)
    actual = np.triu(matrix).astype(np.float32)
    negated_inverse(actual)
    np.testing.assert_allclose(-actual, np.linalg.inv(matrix), atol=1e-5)


@pytest.mark.parametrize("head", [1, 300, 699])
def test_solving_the_tail_apart_gives_the_same_inverse(head):
    rows, ridge = long_tailed(900, 700), np.linspace(5, 20, 700)
    expected = np.linalg.inv((rows.T @ rows).toarray().astype(float) + np.diag(ridge))
    matrix = gram(rows) + np.diag(ridge).astype(np.float32)
    Tail(rows, ridge, head).negated_inverse(matrix)
    np.testing.assert_allclose(-matrix, expected, atol=1e-6)


def test_a_tail_is_chosen_only_where_it_saves_work():
    rows, ridge = long_tailed(900, 700), np.full(700, 50.0)
    assert cheapest_tail(rows, ridge, dense_flops=700**3) is None
    assert cheapest_tail(rows, ridge, dense_flops=7000**3) is not None


def test_a_problem_beyond_single_precision_is_refused():
    data = dataset_of(np.ones((5000, 4)))
    with pytest.raises(FitError, match="Raise l2"):
        Fitter(KINDS["ease"], data, 1, Exact()).fit({"l2": 1e-5})


def test_int16_keeps_every_column_to_its_own_precision():
    data = dataset_of(long_tailed(900, 700).toarray())
    weights = Fitter(KINDS["ease"], data, 1, Exact()).fit({"l2": 20})
    expected = matrix_of(weights, 700)
    small = quantised(weights)
    assert small.matrix.dtype == np.int16
    assert (np.abs(matrix_of(small, 700) - expected) <= np.abs(expected).max(0) / 50_000).all()
