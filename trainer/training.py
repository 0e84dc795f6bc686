"""From data to a fitted model: tune what is open, then fit on everything."""

from dataclasses import dataclass

from easerve.model.ranking import Ranker
from trainer.dataset import Dataset
from trainer.models.fitter import Fitter, ranker_of
from trainer.models.ingredients import nothing_to_learn
from trainer.parameters import MIN_USERS, Parameters, space_of
from trainer.plan import Planner
from trainer.pool import Pool, local
from trainer.progress import SILENT, Progress
from trainer.recipe import Solving
from trainer.solvers.weights import compacted
from trainer.tune.validation import Tuner, Tuning


@dataclass(frozen=True)
class Fitted:
    kind: str
    ranker: Ranker
    parameters: Parameters
    solver: str
    tuning: Tuning | None


def tune_and_fit(
    kind: str,
    data: Dataset,
    given: Parameters,
    solving: Solving,
    progress: Progress = SILENT,
    pool: Pool = local,
    known: Parameters | None = None,
) -> Fitted:
    """`known` holds the parameters that an earlier search chose."""
    min_users = int(given.get("min_users", MIN_USERS))
    if error := nothing_to_learn(kind, data, min_users):
        raise error
    space = space_of(kind, data)
    parameters = {name: given.get(name, ladder.start) for name, ladder in space.items()}
    parameters["min_users"] = min_users
    planner = Planner(kind, data, min_users, solving)
    final, tuning = planner.final(), None
    if final.seconds:
        progress.say(f"Solver: {final}")
    ladders = {n: ladder for n, ladder in space.items() if n not in given and ladder.values}
    if ladders:
        refinement = planner.refinement()
        if known and known.keys() == parameters.keys():  # they are validated, and not searched
            parameters, ladders, refinement = known, {}, None
        tuner = Tuner(planner.trials(), refinement, solving, pool, set(given), progress)
        with progress.stage(f"Tuning {kind}"):
            tuning = tuner.tune(kind, data, parameters, ladders)
        if tuning:
            parameters = tuning.best
        else:
            progress.say("There is too little data to validate on, so the defaults stand.")
    with progress.stage(f"Fitting {kind}"):
        scorer = compacted(
            Fitter(kind, data, min_users, final.solver(pool, progress)).fit(parameters)
        )
    return Fitted(kind, ranker_of(scorer, data, parameters), parameters, final.name, tuning)
