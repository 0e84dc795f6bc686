"""Fit one peer's EASE from a Parquet file and save its matrix: fit.py PEER FILE L2 OUT."""

import sys

import numpy as np
import pandas as pd
from scipy import sparse


def matrix_of(frame: pd.DataFrame) -> sparse.csr_matrix:
    users, items = (pd.factorize(frame[name])[0] for name in ("user_id", "item_id"))
    return sparse.csr_matrix((np.ones(len(frame), np.float32), (users, items)))


def irspack(frame: pd.DataFrame, l2: float) -> np.ndarray:
    from irspack.recommenders import DenseSLIMRecommender

    return DenseSLIMRecommender(matrix_of(frame), reg=l2).learn().W


def lenskit(frame: pd.DataFrame, l2: float) -> np.ndarray:
    from lenskit.data import from_interactions_df
    from lenskit.knn import EASEScorer

    scorer = EASEScorer(regularization=l2)
    scorer.train(from_interactions_df(frame))
    return scorer.weights


if __name__ == "__main__":
    peer, source, l2, out = sys.argv[1:]
    fit = {"irspack": irspack, "lenskit": lenskit}[peer]
    np.save(out, fit(pd.read_parquet(source), float(l2)))
