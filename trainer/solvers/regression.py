"""The problem that solvers take, and the answer that they give."""

from dataclasses import dataclass
from typing import Protocol

from scipy import sparse

from easerve.compiled import Array
from easerve.model.scorers import Dense


@dataclass(frozen=True)
class Regression:
    """P = (ZᵀZ + Λ)⁻¹ over `items`, for weighted rows Z: users and tags, times √weight."""

    rows: sparse.csr_array  # Z: float32, with sorted indices and one column for each of `items`
    ridge: Array  # Λ's diagonal
    items: Array  # int32, the most popular first
    item_count: int  # of the whole catalogue


@dataclass(frozen=True)
class Solution:
    weights: Dense  # −P with a zero diagonal. Each model scales its rows and columns to get S.
    diagonal: Array  # of P


class Solver(Protocol):
    def __call__(self, regression: Regression) -> Solution: ...
