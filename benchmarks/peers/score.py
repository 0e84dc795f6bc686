"""Score every user with irspack's EASE and save each top 10: score.py FILE L2 OUT.

Prints the seconds from the fitted model to the saved lists.
"""

import sys
import time

import numpy as np
import pandas as pd
from fit import matrix_of
from irspack.recommenders import DenseSLIMRecommender
from irspack.utils.id_mapping import retrieve_recommend_from_score

source, l2, out = sys.argv[1:]
matrix = matrix_of(pd.read_parquet(source))
model = DenseSLIMRecommender(matrix, reg=float(l2)).learn()
start, lists = time.perf_counter(), []
for first in range(0, matrix.shape[0], 1024):
    scores = model.get_score_remove_seen_block(first, min(first + 1024, matrix.shape[0]))
    lists += retrieve_recommend_from_score(scores, [], 10, 2)
np.save(out, np.array(lists))
print(time.perf_counter() - start)
