"""Tune one model on data held out from its own training data."""

import numpy as np
from pydantic import BaseModel

from easerve.compiled import Array
from easerve.errors import FitError
from trainer.dataset import Dataset
from trainer.evaluate.report import Report, judge, measure
from trainer.evaluate.splits import make_split, natural_methods
from trainer.models import Fitter, nothing_to_learn
from trainer.parameters import Ladder, Parameters
from trainer.plan import Choice
from trainer.pool import Pool
from trainer.recipe import Method, Solving
from trainer.tune.search import Search, Trial

FEWEST_USERS = 100
MOST_USERS = 20_000
MOST_SOLVED_USERS = 2000  # for lrec, which solves a problem for each
REPORTED = ("ndcg@10", "recall@20")


class Tuning(BaseModel):
    split: Method
    users: int
    solver: str
    metric: str
    trials: list[Trial]
    best: Parameters
    reports: dict[str, Report]  # the chosen `model`, and what it is compared with

    @property
    def metrics(self) -> dict[str, float]:
        return {name: figure.mean for name, figure in self.reports["model"].accuracy.items()}


def tune(
    kind: str,
    data: Dataset,
    start: Parameters,
    ladders: dict[str, Ladder],
    choice: Choice,
    solving: Solving,
    pool: Pool,
) -> Tuning | None:
    """None if there is too little data to tell parameters apart."""
    min_users = int(start["min_users"])
    for method in natural_methods(data):
        most = MOST_SOLVED_USERS if kind == "lrec" else MOST_USERS
        split = make_split(data, method, solving.seed, most)
        if len(split.histories) >= FEWEST_USERS:
            break
    else:
        return None
    if nothing_to_learn(kind, split.train, min_users):
        return None
    solver = choice.solver(pool, reuse=True)
    fitter = Fitter(kind, split.train, min_users, solver, reuse=True, most_items=choice.items)

    def trial(parameters: Parameters) -> Array:
        try:
            return measure(fitter.fit(parameters), split, solving.tune_for, pool)
        except FitError:
            return np.zeros(len(split.histories))

    search = Search(start, trial, fitter.keep)
    search.climb(ladders)
    metrics = list(dict.fromkeys([*REPORTED, solving.tune_for]))
    reports = {
        "model": judge(fitter.fit(search.best), split, metrics, pool),
        "popularity": judge(Fitter("popularity", split.train, 1, solver).fit({}), split, metrics),
    }
    return Tuning(
        split=method,
        users=len(split.histories),
        solver=choice.name,
        metric=solving.tune_for,
        trials=search.trials,
        best=search.best,
        reports=reports,
    )
