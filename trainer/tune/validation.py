"""Tune one model on data held out from its own training data."""

import time
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

import numpy as np
from pydantic import BaseModel

from easerve.arrays import Array
from easerve.errors import FitError
from trainer.dataset.dataset import Dataset
from trainer.evaluate.report import Report, judge, measure
from trainer.evaluate.splits import FEWEST_USERS, Split, make_split, natural_methods
from trainer.models.fitter import Fitter, pipeline_of
from trainer.models.kinds import POPULARITY, ModelKind
from trainer.models.parameters import ParameterGrid, Parameters
from trainer.pool import Pool
from trainer.progress import Progress
from trainer.recipe import Method, Solving
from trainer.tune.plan import SolverPlan
from trainer.tune.search import CLEARLY, NOISE, Search, Trial, stands_out

MOST_USERS = 20_000
MOST_LIKES = 400_000  # in the judged users' histories, which is what scoring costs
MOST_SOLVED_USERS = 2000  # for lrec, which solves a problem for each
# If larger blocks are this much better, and by a standard error, the planned solver is worth it.
BETTER_SOLVER = 1.01
REPORTED = ("ndcg@10", "recall@20")
Enough = Literal["small blocks", "larger blocks", "planned"]  # the solver for the final fit


class Tuning(BaseModel):
    split: Method
    users: int
    solver: str
    metric: str
    trials: list[Trial]
    refinements: list[Trial]  # further trials, with larger blocks
    enough: Enough = "planned"
    best: Parameters
    reports: dict[str, Report]  # the chosen `model`, `popularity` and, for auto, plain `ease`

    @property
    def metrics(self) -> dict[str, float]:
        return {name: figure.mean for name, figure in self.reports["model"].accuracy.items()}


@dataclass(frozen=True)
class Tuner:
    choice: SolverPlan
    refinement: SolverPlan | None
    solving: Solving
    pool: Pool
    fixed: set[str]  # by the user
    progress: Progress

    def tune(
        self, kind: ModelKind, data: Dataset, start: Parameters, grids: dict[str, ParameterGrid]
    ) -> Tuning | None:
        """None if there is too little data to tell parameters apart."""
        deadline = time.monotonic() + (self.solving.time_budget or np.inf)
        min_users = int(start["min_users"])
        found = _validation_split(kind, data, self.solving.seed)
        if found is None or kind.nothing_to_learn(found[1].train, min_users):
            return None
        method, split = found
        search, report = self._search(kind, split, start, grids, deadline)
        best, reports = search.best, {"model": report}
        reports["popularity"] = self._search(POPULARITY, split, start, {}, deadline)[1]
        if (plain := kind.plain) and not plain.nothing_to_learn(split.train, min_users):
            first = {name: best[name] for name in (*plain.parameters, "min_users")}
            simple, reports[plain.name] = self._search(
                plain, split, first, plain.parameters, deadline
            )
            as_plain = dict.fromkeys(best, 0.0) | simple.best
            is_open = all(best[n] == as_plain[n] for n in self.fixed & best.keys())
            if is_open and stands_out(simple.values - search.values, CLEARLY):
                best, reports["model"] = as_plain, reports[plain.name]
        refinements: list[Trial] = []
        enough: Enough = "planned"
        if self.refinement and best is search.best and time.monotonic() < deadline:
            to_beat = None if self.solving.solver == "exact" else search.values
            refiner = replace(self, choice=self.refinement)
            refined = refiner._search(kind, split, best, grids, deadline, to_beat)[0]
            refinements, best = refined.trials, refined.best
            if not _beats(refined, to_beat):
                gains = refined.values - search.values
                enough = "larger blocks" if stands_out(gains, NOISE) else "small blocks"
        return Tuning(
            split=method,
            users=len(split.histories),
            solver=self.choice.name,
            metric=self.solving.tune_for,
            trials=search.trials,
            refinements=refinements,
            enough=enough,
            best=best,
            reports=reports,
        )

    def _search(
        self,
        kind: ModelKind,
        split: Split,
        start: Parameters,
        grids: dict[str, ParameterGrid],
        deadline: float,
        to_beat: Array | None = None,
    ) -> tuple[Search, Report]:
        solver, metric = self.choice.solver(self.pool), self.solving.tune_for
        fitter = Fitter(kind, split.train, int(start["min_users"]), solver, True, self.choice.items)

        tried = count(1)

        def trial(parameters: Parameters) -> Array:
            if len(grids) > 1:  # a search takes about five trials for each parameter
                self.progress.advance(min(1, next(tried) / (5 * len(grids))))
            try:
                pipeline = pipeline_of(fitter.fit(parameters), split.train, parameters)
            except FitError:
                return np.zeros(len(split.histories))
            return measure(pipeline, split, metric, self.pool)

        search = Search(start, trial, fitter.keep, self.choice.refits, deadline)
        if _beats(search, to_beat):
            search.climb(grids)
        pipeline = pipeline_of(fitter.fit(search.best), split.train, search.best)
        return search, judge(pipeline, split, list(dict.fromkeys([*REPORTED, metric])), self.pool)


def _beats(search: Search, values: Array | None) -> bool:
    if values is None:
        return True
    is_better = search.values.mean() > BETTER_SOLVER * values.mean()
    return is_better and stands_out(search.values - values, 1)


def _validation_split(kind: ModelKind, data: Dataset, seed: int) -> tuple[Method, Split] | None:
    """The split most like real use that leaves enough users to judge."""
    if len(data.log) < FEWEST_USERS / 3 or not len(data.log.items):
        return None
    affordable = max(2000, int(MOST_LIKES / data.histories.lengths.mean()))
    most = min(affordable, MOST_SOLVED_USERS if kind.solves else MOST_USERS)
    for method in natural_methods(data):
        split = make_split(data, method, seed, most)
        if len(split.histories) >= FEWEST_USERS:
            return method, split
    return None
