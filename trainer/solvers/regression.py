"""The problem that solvers take, and the answer that they give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from easerve.arrays import Array
from easerve.scoring.dense import Dense
from easerve.scoring.sparse import Sparse

Weights: TypeAlias = Dense | Sparse


@dataclass(frozen=True, eq=False)
class Rows:
    """Users or tags, times √weight. Trials that share one object share its Gram matrix."""

    matrix: sparse.csr_array  # float32, with sorted indices and one column for each solved item


@dataclass(frozen=True)
class Regression:
    """P = (ZᵀZ + Λ)⁻¹ over `items`, where Z stacks the parts, each times √ of its weight."""

    parts: dict[Rows, float]
    ridge: Array  # Λ's diagonal
    items: Array  # int32, the most popular first
    item_count: int  # of the whole catalogue

    @cached_property
    def rows(self) -> sparse.csr_array:
        return stacked(self.parts)


@dataclass(frozen=True)
class Solution:
    weights: Weights  # −P with a zero diagonal. Each model scales its rows and columns to get S.
    diagonal: Array  # of P


class Solver(Protocol):
    def __call__(self, regression: Regression) -> Solution: ...


def stacked(parts: dict[Rows, float]) -> sparse.csr_array:
    scaled = [r.matrix if w == 1 else r.matrix * np.float32(w**0.5) for r, w in parts.items()]
    return scaled[0] if len(scaled) == 1 else sparse.vstack(scaled, "csr")
