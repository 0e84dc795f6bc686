"""The weights of `similar`: items with like tags and like company.

An item's company is the items that its users also like. Two phones share their company, the cases,
although nobody buys both, and a phone and its case do not. So the weight is a cosine between two
items' vectors of tags and of company, and not a measure of how often the two meet.
"""

import numpy as np
from scipy import sparse

from easerve.arrays import Array, places_of
from easerve.scoring.sparse import Sparse
from trainer.dataset.dataset import Dataset
from trainer.solvers.neighbours import affordable_window, nearest
from trainer.solvers.weights import scaled, sparse_weights

MOST_KEPT, FEWEST_KEPT, MOST_WEIGHTS = 100, 12, 5_000_000
LIKES_AN_ITEM, FEWEST_LIKES = 10, 1_500_000  # that are read, where there are more
DOUBT = 5  # users. An item with that many has half the say of one with a great many.
TAGS_SHARE = 0.6
FULL_LIFT = 5  # words have their full weight where they make company this much more alike
MOST_JUDGED = 10_000  # items, by which words are judged


def similar(data: Dataset, min_users: int) -> Sparse | None:
    """None if there are neither tags nor likes."""
    items = np.argsort(-data.item_users, kind="stable").astype(np.int32)
    kept = int(np.clip(MOST_WEIGHTS / len(items), FEWEST_KEPT, MOST_KEPT))
    company = _company(data, min_users, items, kept)
    parts = [company * np.float32((1 - TAGS_SHARE) ** 0.5)]
    if data.tags:
        parts.append(_tags(data, items, company) * np.float32(TAGS_SHARE**0.5))
    features = sparse.vstack(parts, "csr")
    if not features.nnz:
        return None
    features.sort_indices()
    cosines = nearest(features, features.tocsc(), 0.05, kept, affordable_window(features))
    cosines.data **= 2  # so that the closest match of one item outweighs faint ones of several
    weights = sparse_weights(cosines, items, data.item_count)
    return scaled(weights, (1.0 + data.item_users[items]) ** 0.02)  # which settles ties


def _company(data: Dataset, min_users: int, items: Array, kept: int) -> sparse.csr_array:
    """A column for each item: its cosines with its nearest items, by their users."""
    likes = data.histories.where(data.countable(min_users))
    every = 1 + len(likes.items) // max(FEWEST_LIKES, LIKES_AN_ITEM * len(items))
    likes = likes.take(np.arange(0, len(likes), every)) if every > 1 else likes
    values = likes.weights * np.repeat(np.maximum(likes.lengths, 1) ** -0.25, likes.lengths)
    entries = values.astype(np.float32), places_of(items, data.item_count)[likes.items]
    users = sparse.csr_array((*entries, likes.offsets.astype(np.int32)), (len(likes), len(items)))
    users.sort_indices()
    columns = users.tocsc()
    company = nearest(users, columns, 1, max(FEWEST_KEPT, kept // 2), affordable_window(users))
    counts = np.diff(columns.indptr)
    return _of_length(company.T.tocsr(), np.sqrt(counts / (counts + DOUBT)))


def _tags(data: Dataset, items: Array, company: sparse.csr_array) -> sparse.csr_array:
    """TF-IDF, in which each column of the items file has an equal say, times its weight."""
    parts, trusts = [], []
    for column in data.tags:
        matrix = column.matrix[:, items]
        is_text = column.role == "text"
        trusts.append(np.full(matrix.shape[0], _trust(matrix, company) if is_text else 1))
        rarities = np.log1p(len(items) / np.diff(matrix.indptr)).astype(np.float32)
        matrix.data = np.repeat(rarities, np.diff(matrix.indptr))
        # A column with two values says less than one with hundreds.
        parts.append(_of_length(matrix, (column.weight * matrix.data.mean()) ** 0.5))
    tags = _of_length(sparse.vstack(parts, "csr"), 1)
    tags.data *= np.repeat(np.concatenate(trusts) ** 0.5, np.diff(tags.indptr))
    return tags


def _trust(words: sparse.csr_array, company: sparse.csr_array) -> float:
    """From 0 to 1: whether items that share a word share their company too.

    In a shop's titles they do. In films' titles a word says next to nothing.
    """
    words, vectors = words[:, :MOST_JUDGED], company[:, :MOST_JUDGED].T
    words = sparse.vstack([words, np.ones((1, words.shape[1]), np.float32)], "csr")  # any two items
    squares = vectors.power(2).sum(1)
    cosines = (words @ vectors).power(2).sum(1) - words @ squares  # summed over pairs of its items
    pairs = (words @ np.sqrt(squares)) ** 2 - words @ squares
    say = 1 / (pairs[:-1] + 2)
    evidence, by_chance = pairs[:-1] @ say, cosines[-1] / max(pairs[-1], 1e-9)
    lift = cosines[:-1] @ say / max(evidence * by_chance, 1e-9)
    return (evidence * np.clip((lift - 1) / (FULL_LIFT - 1), 0, 1) ** 3 + 20) / (evidence + 20)


def _of_length(matrix: sparse.csr_array, lengths: Array | float) -> sparse.csr_array:
    """Scales each column in place."""
    norms = np.sqrt(np.bincount(matrix.indices, matrix.data**2, matrix.shape[1]))
    matrix.data *= (lengths / np.maximum(norms, 1e-30)).astype(np.float32)[matrix.indices]
    return matrix
