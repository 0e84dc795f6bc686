"""Fit SANSA and save each user's top 20: sparse_fit.py MATRIX.npz L2 DENSITY OUT.npy.

Prints the seconds that fitting took.
"""

import sys
import time

import numpy as np
from sansa import SANSA, ICFGramianFactorizerConfig, SANSAConfig, UMRUnitLowerTriangleInverterConfig
from scipy import sparse

source, l2, density, out = sys.argv[1:]
matrix = sparse.csr_matrix(sparse.load_npz(source))
model = SANSA(
    SANSAConfig(
        l2=float(l2),
        weight_matrix_density=float(density),
        gramian_factorizer_config=ICFGramianFactorizerConfig(),
        lower_triangle_inverter_config=UMRUnitLowerTriangleInverterConfig(
            scans=1, finetune_steps=5
        ),
    )
)
start = time.perf_counter()
model.fit(matrix.copy())
print(time.perf_counter() - start)

lists = []
for first in range(0, matrix.shape[0], 1000):
    histories = matrix[first : first + 1000]
    scores = model.forward(histories).toarray()
    scores[histories.nonzero()] = -np.inf
    lists.append(np.argpartition(-scores, 20)[:, :20].copy())
np.save(out, np.vstack(lists))
