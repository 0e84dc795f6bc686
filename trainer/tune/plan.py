"""Estimate memory and time before fitting, and pick a solver and its sizes.

Estimates are formulas of the data's counts, never readings of the clock or of the process, so the
same data and options always get the same plan. docs/sizing.md has measurements.
"""

from dataclasses import dataclass, replace

import numpy as np

from easerve import machine
from easerve.errors import SettingsError
from trainer.dataset.dataset import Dataset
from trainer.models.kinds import ModelKind
from trainer.pool import Pool
from trainer.progress import SILENT, Progress
from trainer.recipe import Solving, bytes_in
from trainer.solvers.blocks import Blocks, Sizes
from trainer.solvers.exact import DUAL_BELOW, Exact
from trainer.solvers.regression import Solver

# Most accurate first, each with the most items that it is used for.
SIZES = {
    Sizes(neighbours=30, group=256, block=2048, kept=700): 25_000,
    Sizes(neighbours=40, group=256, block=1024, kept=200): 60_000,
    Sizes(neighbours=40, group=256, block=1024, kept=100): 80_000,
    Sizes(neighbours=30, group=128, block=512, kept=35): np.inf,
    Sizes(neighbours=20, group=128, block=384, kept=15): np.inf,
}
MOST_KEPT_IN_TRIALS, MOST_ITEMS_IN_TRIALS = 100, 80_000
FLOPS = 150e9  # of two cores
EXACT_SECONDS = 300  # `auto` waits this long for the exact solver
TRIAL_SECONDS = 1.5
TUNING_FITS, TUNING_SECONDS = 12, 60  # refits may take as long as this many final fits, up to this
FEWEST_REFITS, MOST_REFITS = 8, 40
REFINEMENTS = 3
MANY_ENTRIES = 2e6  # with more, finding the blocks takes longer than solving them
HEAD_ITEMS, HEAD_SHARE = 6000, 0.9
PROGRAM_BYTES = 0.45e9  # Python, the libraries and the compiler


@dataclass(frozen=True)
class SolverPlan:
    """A way to solve, and what it would cost."""

    sizes: Sizes | None  # None for the exact solver
    items: int  # how many are solved for, the most popular first
    memory: float  # the whole process's peak, in bytes
    seconds: float
    refits: int = 0  # that tuning may make with it
    reuses: bool = False  # work from one trial in the next

    @property
    def name(self) -> str:
        return "blocks" if self.sizes else "exact"

    def solver(self, pool: Pool, progress: Progress = SILENT) -> Solver:
        if self.sizes:
            return Blocks(self.sizes, pool, progress, self.reuses)
        return Exact(progress, self.reuses)

    def __str__(self) -> str:
        text = f"{self.name} on {self.items:,} items"
        if self.sizes:
            text += " (groups of {1:,} in blocks of {2:,}, {3:,} weights an item)".format(
                *self.sizes
            )
        return f"{text}: about {self.memory / 1e9:.1f} GB and {max(1, self.seconds):,.0f} s"


class Planner:
    def __init__(self, kind: ModelKind, data: Dataset, min_users: int, solving: Solving) -> None:
        self._kind, self._solver = kind, solving.solver
        self._time_budget = solving.time_budget
        self._budget = _budget(solving)
        tags = [] if kind.tags == "unused" else [column.matrix for column in data.tags]
        self._users = data.item_users[kind.items_in(data, min_users)]
        self._rows = len(data.log) + sum(matrix.shape[0] for matrix in tags)
        self._entries = int(self._users.sum()) + sum(matrix.nnz for matrix in tags)
        self._matrices = max(1, kind.inverses)
        self._sums = kind.adds_matrices(data)
        self._log_bytes = 32 * len(data.log.items)
        self._data_bytes = (
            PROGRAM_BYTES
            + self._log_bytes
            + 30 * self._entries
            + 200 * len(data.log)
            + 150 * data.item_count
            + data.listing.items.nbytes
        )

    def final(self) -> SolverPlan:
        size = len(self._users)
        if not self._kind.inverses:
            return self._first_that_fits(
                [SolverPlan(None, size, self._data_bytes + 4000 * size, 0)]
            )
        exact, blocks = self._exact(size), self._blocks(size)
        if self._solver != "auto":
            return self._first_that_fits([exact] if self._solver == "exact" else blocks)
        is_worth_it = exact.seconds <= EXACT_SECONDS * (3 if self._is_head_heavy() else 1)
        return self._first_that_fits([exact, *blocks] if is_worth_it else blocks)

    def trials(self) -> SolverPlan:
        """Something cheap that favours the same parameters as the final solver does."""
        final = self.final()
        if not final.seconds:
            return replace(final, refits=FEWEST_REFITS)
        options = self._blocks(min(final.items, MOST_ITEMS_IN_TRIALS), tuning=True)
        if final.sizes:
            options = [
                one for one in options if one.sizes and one.sizes.kept <= final.sizes.kept
            ] or options
        if not final.sizes and final.seconds <= TRIAL_SECONDS * self._matrices:
            options.insert(0, self._exact(final.items, tuning=True))
        elif not final.sizes and self._is_head_heavy():
            options.insert(0, self._exact(min(HEAD_ITEMS, final.items), tuning=True))
        choice = self._first_that_fits(options)
        seconds = self._time_budget or min(TUNING_FITS * max(0.5, final.seconds), TUNING_SECONDS)
        refits = np.clip(seconds / choice.seconds, FEWEST_REFITS, MOST_REFITS)
        return replace(choice, refits=int(refits))

    def refinement(self) -> SolverPlan | None:
        """Larger blocks than the trials', which show whether the final solver is worth its cost.

        On sparse data it often is not: the weights that small blocks leave out are mostly noise.
        """
        final, trials = self.final(), self.trials()
        if not self._kind.refined or not trials.sizes or trials.items < final.items:
            return None
        larger = self._blocks(final.items)[0]
        weights = larger.memory - self._base(False)
        if larger.sizes == trials.sizes or self._base(True) + 1.5 * weights > self._budget:
            return None
        return replace(larger, refits=REFINEMENTS)

    def stage_seconds(self) -> tuple[float, float, float]:
        """Roughly, for tuning, for judging the intents, and for the final fit."""
        trials, has_trees = self.trials(), self._kind.second_stage
        refits = min(trials.refits, 2 * len(self._kind.parameters))
        scoring = min(10, self._entries / 20_000)
        return (
            0.7 * refits * trials.seconds + scoring,
            trials.seconds + has_trees * scoring,
            self.final().seconds,
        )

    def _is_head_heavy(self) -> bool:
        """Where all the popular items meet each other, blocks lose accuracy and save no time."""
        head = self._users[:HEAD_ITEMS]
        return head.sum() >= HEAD_SHARE * self._entries and np.median(head) >= 50

    def _exact(self, size: int, tuning: bool = False) -> SolverPlan:
        side = self._rows if self._rows < DUAL_BELOW * size else size
        # Tuning also holds the Gram matrices, and the best trial beside the current one.
        matrices = 4 + 2 * self._matrices + self._sums if tuning else self._matrices
        small_side = min(self._rows, size) if side < size or self._matrices > 1 else 0
        memory = 4 * (matrices * size**2 + small_side**2) + (3000 + 1500 * machine.cores()) * size
        seconds = self._matrices * (side**3 / FLOPS + size**2 / 3e8)
        return SolverPlan(None, size, self._base(tuning) + memory, seconds, reuses=tuning)

    def _blocks(self, size: int, tuning: bool = False) -> list[SolverPlan]:
        options = []
        # Each kept weight is held this many times: while S is built, summed, and tried.
        copies = 4 + 5 * self._sums + (4 * self._matrices + 2 * self._sums) * tuning
        for sizes, most_items in SIZES.items():
            most_items *= 2.4 if self._kind.refined and not tuning else 1
            if size > most_items or (tuning and sizes.kept > MOST_KEPT_IN_TRIALS):
                continue
            neighbours, group, block, kept = (min(size, count) for count in sizes)
            memory = 8 * size * copies * max(kept, neighbours / 2)
            memory += machine.cores() * (4 * block**2 + 40 * group * block)
            flops = size / group * (block**3 / 3 + block**2 * group)
            seconds = 1.5 * flops / FLOPS + size * (neighbours + kept) / 1e7 + self._entries / 2e6
            plan = SolverPlan(sizes, size, self._base(tuning) + memory, self._matrices * seconds)
            options.append(replace(plan, reuses=tuning and self._entries > MANY_ENTRIES))
        return options

    def _base(self, tuning: bool) -> float:
        return self._data_bytes + tuning * 1.5 * self._log_bytes

    def _first_that_fits(self, options: list[SolverPlan]) -> SolverPlan:
        for option in options:
            if option.memory <= self._budget:
                return option
        least = min(options, key=lambda option: option.memory)
        advice = "" if least.sizes or not least.seconds else ", or use --solver blocks"
        raise SettingsError(
            f"Training needs about {np.ceil(least.memory / 1e8) / 10:.1f} GB, and "
            f"{self._budget / 1e9:.1f} GB is allowed. Raise --memory{advice}."
        )


def memory_for_rows(solving: Solving) -> float:
    """A small file is always read, so that a refusal can say what training on it would need."""
    return max(_budget(solving) - PROGRAM_BYTES, 5e7)


def _budget(solving: Solving) -> float:
    """By default, most of what the machine has or the container allows."""
    if solving.memory:
        return bytes_in(solving.memory)
    return 0.85 * machine.memory()
