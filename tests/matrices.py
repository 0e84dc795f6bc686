"""Between plain NumPy matrices and the product's own structures."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st
from scipy import sparse

from easerve.activity.histories import Histories
from easerve.catalogue.listing import Listing
from trainer.dataset.dataset import Dataset

randoms = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def binary(random, rows, columns, density=0.3):
    """No column is empty."""
    matrix = random.random((rows, columns)) < density
    matrix[random.integers(rows, size=columns), np.arange(columns)] = True
    return matrix.astype(float)


def histories_of(matrix):
    rows = sparse.csr_array(matrix)
    return Histories(
        rows.indptr.astype(np.int64),
        rows.indices.astype(np.int32),
        rows.data.astype(np.float32),
        np.zeros(rows.nnz),
        np.zeros(rows.nnz, np.uint8),
    )


def dataset_of(users, tags=(), user_weights=None):
    """`tags` holds a (weight, matrix) pair for each column."""
    user_count, item_count = users.shape
    weights = np.ones(user_count) if user_weights is None else user_weights
    every = np.ones(item_count, bool)
    return Dataset(
        user_ids=pa.array([f"u{user:04}" for user in range(user_count)]),
        listing=Listing(
            pa.table({"item_id": [f"i{n:04}" for n in range(item_count)]}), every, every
        ),
        available=every,
        log=histories_of(users),
        clock=None,
        tags=[
            SimpleNamespace(
                name=f"column{n}", weight=weight, matrix=sparse.csr_array(matrix, dtype="f4")
            )
            for n, (weight, matrix) in enumerate(tags)
        ],
        user_weights=weights.astype(np.float32),
    )


def scores_of(scorer, histories):
    scores = scorer.score(histories_of(histories))
    dense = np.zeros(histories.shape)
    for user in range(len(histories)):
        own = slice(*scores.offsets[user : user + 2])
        dense[user, scores.items if scores.shared else scores.items[own]] = scores.values[own]
    return dense


def matrix_of(scorer, item_count):
    return scores_of(scorer, np.eye(item_count))


def ease(rows, weights, l2):
    """Equation 7 of Jeunen, Van Balen and Goethals, in float64."""
    identity = np.eye(rows.shape[1])
    precision = np.linalg.inv(rows.T @ (weights[:, None] * rows) + l2 * identity)
    return identity - precision / np.diag(precision)
