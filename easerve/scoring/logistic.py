"""LRec with logistic loss (Sedhain, Menon, Sanner and Braziunas, 2016, equation 9).

Each history is a classifier over the n items. Item i has the features z_i: its users, its tags,
a constant, and the history itself if that is not already one of the users. With y_i = ±1 for
in the history or not, and c_i balancing the two classes:

    minimise  ½‖w‖² + Σ_i (c_i / l2) · log(1 + exp(−y_i · z_iᵀw))        score_i = σ(z_iᵀw)

The solution has the form w = Z·α, so conjugate gradients runs on vectors of n numbers and needs
only products with K = ZᵀZ. Nothing of the size users × users exists, and histories share each
pass over Z.
"""

import time
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from easerve.activity.histories import Histories
from easerve.arrays import Array, Frozen
from easerve.errors import RequestError, TimeLimitError
from easerve.kernels import kernel
from easerve.scoring.gram_product import WIDTH, add_gram_product, add_gram_vector
from easerve.scoring.scorer import Scores

TOLERANCE = 1e-4  # of the gradient's norm, relative to its norm at w = 0
CONSTANT = 4  # liblinear's intercept_scaling. At 1 the ridge holds the intercept too near 0.
MOST_STEPS = 1000
deadline: ContextVar[float] = ContextVar("deadline", default=np.inf)  # by time.monotonic


@dataclass(frozen=True)
class Logistic(Frozen):
    layout: ClassVar[str] = "logistic"
    batch: ClassVar[int] = WIDTH
    solves: ClassVar[bool] = True
    row_cost: ClassVar[float] = 0  # the solve costs the same for any history

    offsets: Array  # Z in compressed rows: the users, then the tags
    columns: Array
    values: Array
    items: Array  # the item of each column
    places: Array  # the column of each catalogue item, or -1
    settings: Array  # l2, and how many rows are users

    def score(self, histories: Histories) -> Scores:
        size, count = len(self.items), len(histories)
        places = self.places[histories.items]
        known = (places >= 0) & (histories.weights > 0)
        liked = np.zeros((size, 1 if count == 1 else WIDTH), np.float32)
        liked[places[known], histories.owners[known]] = 1
        scores = _sigmoid(self._margins(liked)) * liked.any(0)
        values = scores.T[:count].ravel()
        return Scores(np.arange(count + 1) * size, values, self.items, True)

    def between(self, sources: Array, targets: Array) -> Array:
        raise RequestError(
            "cannot_explain",
            "An lrec score is not a sum over the history. Leave explain out, or serve lrec-sq.",
        )

    def _margins(self, liked: Array) -> Array:
        """zᵀw for each item (row) and history (column), by Polak-Ribière conjugate gradients."""
        size, positives = len(liked), liked.sum(0)
        counts = np.where(liked > 0, positives, size - positives)
        costs = (positives > 0) * np.float32(size / (2 * self.settings[0])) / counts
        own = liked * self._are_new(liked)
        alpha, margins, direction, k_direction, last = (np.zeros_like(liked) for _ in range(5))
        chances = np.full_like(liked, 0.5)
        last_norm = np.full(liked.shape[1], np.inf, np.float32)
        for step in range(MOST_STEPS):
            if time.monotonic() > deadline.get():
                raise TimeLimitError
            gradient = alpha + costs * (chances - liked)  # the gradient in w is Z times this
            k_gradient = self._kernel_product(gradient) + own * _dot(own, gradient)
            norm = _dot(gradient, k_gradient)
            if step == 0:
                goal = TOLERANCE**2 * norm
            unsolved = norm > goal
            if not unsolved.any():
                break
            momentum = np.maximum(0, norm - _dot(last, k_gradient)) / last_norm
            direction = momentum * direction - gradient
            k_direction = momentum * k_direction - k_gradient
            last, last_norm = gradient, np.where(unsolved, norm, np.inf)
            line = _Line(alpha, margins, direction, k_direction, costs, liked)
            length, margins, chances = line.search(_dot(gradient, k_direction) * unsolved, chances)
            alpha += length * direction
        return margins

    def _kernel_product(self, block: Array) -> Array:
        out = np.empty(block.shape, np.float32)
        out[:] = CONSTANT**2 * block.sum(0)
        if block.shape[1] == 1:
            add_gram_vector(
                self.offsets, self.columns, self.values, block[:, 0].ravel(), out.ravel()
            )
        else:
            rows = self.offsets, self.columns, self.values
            add_gram_product(rows, rows, np.ascontiguousarray(block, np.float32), out)
        return out

    def _are_new(self, liked: Array) -> Array:
        marks, user_marks = self._fingerprints
        asked = np.array([marks[column > 0].sum() for column in liked.T])
        return user_marks[np.searchsorted(user_marks[:-1], asked)] != asked

    @cached_property
    def _fingerprints(self) -> tuple[Array, Array]:
        """A random number for each item, and each user's sum of them, which identifies a set."""
        marks = np.random.default_rng(0).integers(2**64, size=len(self.items), dtype=np.uint64)
        sums = np.zeros(int(self.settings[1]) + 1, np.uint64)
        _sum_rows(self.offsets, self.columns, marks, sums[:-1])
        return marks, np.sort(sums)


@dataclass(frozen=True)
class _Line:
    """The objective along one direction. Trying a step along it needs no product with K."""

    alpha: Array
    margins: Array
    direction: Array
    k_direction: Array
    costs: Array
    liked: Array

    def search(self, slope: Array, chances: Array) -> tuple[Array, Array, Array]:
        """Newton's method, kept inside a bracket: the step, and its margins and chances."""
        weighted = self.costs * self.k_direction
        fixed = _dot(self.alpha, self.k_direction) - _dot(weighted, self.liked)
        square, bend = _dot(self.direction, self.k_direction), weighted * self.k_direction
        enough, searching = np.abs(slope) / 10, slope != 0
        length, low, high = np.zeros_like(slope), np.zeros_like(slope), np.full_like(slope, np.inf)
        for _ in range(20):
            curvature = np.maximum(square + _dot(bend, chances - chances * chances), 1e-30)
            newton = length - slope / curvature
            inside = np.isinf(high) | ((newton > low) & (newton < high))
            length = np.where(searching, np.where(inside, newton, (low + high) / 2), length)
            margins = self.margins + length * self.k_direction
            chances = _sigmoid(margins)
            slope = fixed + length * square + _dot(weighted, chances)
            low, high = np.where(slope < 0, length, low), np.where(slope < 0, high, length)
            searching &= np.abs(slope) > enough
            if not searching.any():
                break
        return length, margins, chances


def _sigmoid(margins: Array) -> Array:
    return 1 / (1 + np.exp(np.clip(-margins, -30, 30)))  # further out, products go subnormal


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


@kernel
def _sum_rows(offsets: Array, columns: Array, marks: Array, sums: Array) -> None:
    for row in range(len(sums)):
        for k in range(offsets[row], offsets[row + 1]):
            sums[row] += marks[columns[k]]
