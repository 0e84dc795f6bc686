"""From data to a fitted model: tune what is open, then fit on everything."""

from dataclasses import dataclass

from easerve.model.scorers import Scorer
from trainer.dataset import Dataset
from trainer.models import Fitter, nothing_to_learn
from trainer.parameters import MIN_USERS, SPACES, Parameters
from trainer.plan import Planner
from trainer.pool import Pool, local
from trainer.progress import SILENT, Progress
from trainer.recipe import Solving
from trainer.solvers.weights import compacted
from trainer.tune.validation import Tuning, tune


@dataclass(frozen=True)
class Fitted:
    kind: str
    scorer: Scorer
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
) -> Fitted:
    if kind == "auto":
        kind = "cease" if data.tags else "ease"
    min_users = int(given.get("min_users", MIN_USERS))
    if error := nothing_to_learn(kind, data, min_users):
        raise error
    space = {n: ladder for n, ladder in SPACES[kind].items() if data.tags or n != "tag_weight"}
    parameters = {name: given.get(name, ladder.start) for name, ladder in space.items()}
    parameters["min_users"] = min_users
    planner = Planner(kind, data, min_users, solving)
    final, tuning = planner.final(), None
    if final.seconds:
        progress.say(f"Solver: {final}")
    if ladders := {name: ladder for name, ladder in space.items() if name not in given}:
        with progress.stage(f"Tuning {kind}"):
            tuning = tune(kind, data, parameters, ladders, planner.trials(), solving, pool)
        if tuning:
            parameters = tuning.best
        progress.say(_outcome(tuning, parameters))
    with progress.stage(f"Fitting {kind}"):
        scorer = compacted(
            Fitter(kind, data, min_users, final.solver(pool, progress)).fit(parameters)
        )
    return Fitted(kind, scorer, parameters, final.name, tuning)


def _outcome(tuning: Tuning | None, parameters: Parameters) -> str:
    chosen = ", ".join(f"{name}={value:g}" for name, value in parameters.items())
    if tuning is None:
        return f"There is too little data to validate on, so the defaults stand: {chosen}."
    return (
        f"Chose {chosen} in {len(tuning.trials)} trials on {tuning.users:,} users "
        f"(split: {tuning.split})."
    )
