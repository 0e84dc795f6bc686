"""From data to a fitted model: tune what is open, then fit on everything."""

from collections.abc import Iterable
from dataclasses import dataclass

from easerve.recommend.pipeline import Pipeline
from trainer.dataset.dataset import Dataset
from trainer.evaluate.metrics import parse
from trainer.models.fitter import Fitter, pipeline_of
from trainer.models.kinds import ModelKind, check_parameters
from trainer.models.parameters import Parameters
from trainer.pool import Pool, local
from trainer.progress import SILENT, Progress
from trainer.recipe import Solving, named_numbers
from trainer.solvers.weights import compacted
from trainer.tune.plan import Planner
from trainer.tune.validation import Tuner, Tuning


@dataclass(frozen=True)
class Fitted:
    kind: str
    pipeline: Pipeline
    parameters: Parameters
    solver: str
    tuning: Tuning | None


def given_parameters(kinds: Iterable[ModelKind], solving: Solving) -> Parameters:
    """What `--set` fixes, checked before any data is read."""
    parse(solving.tune_for)
    given = named_numbers("--set", solving.set, lowest=-10)
    check_parameters(kinds, given)
    return given


def tune_and_fit(
    kind: ModelKind,
    data: Dataset,
    given: Parameters,
    solving: Solving,
    progress: Progress = SILENT,
    pool: Pool = local,
    known: Parameters | None = None,
) -> Fitted:
    """`known` holds the parameters that an earlier search chose."""
    min_users = int(given.get("min_users", data.default_min_users))
    if error := kind.nothing_to_learn(data, min_users):
        raise error
    space = kind.grids_for(data)
    parameters = {name: given.get(name, grid.start) for name, grid in space.items()}
    parameters["min_users"] = min_users
    planner = Planner(kind, data, min_users, solving)
    final, tuning = planner.final(), None
    if final.seconds:
        progress.say(f"Solver: {final}")
    grids = {n: grid for n, grid in space.items() if n not in given and grid.values}
    if grids:
        refinement = planner.refinement()
        if known and known.keys() == parameters.keys():  # they are validated, and not searched
            parameters, grids, refinement = known | {"min_users": min_users}, {}, None
        tuner = Tuner(planner.trials(), refinement, solving, pool, set(given), progress)
        with progress.stage(f"Tuning {kind.name}"):
            tuning = tuner.tune(kind, data, parameters, grids)
        if tuning:
            parameters = tuning.best
        else:
            progress.say("There is too little data to validate on, so the defaults stand.")
    with progress.stage(f"Fitting {kind.name}"):
        scorer = compacted(
            Fitter(kind, data, min_users, final.solver(pool, progress)).fit(parameters)
        )
    return Fitted(kind.name, pipeline_of(scorer, data, parameters), parameters, final.name, tuning)
