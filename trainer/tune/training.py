"""From data to a fitted model: tune what is open, then fit on everything."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from easerve.recommend.intents import INTENTS, Intent
from easerve.recommend.pipeline import Pipeline
from easerve.recommend.second_stage.stages import Stages
from easerve.scoring.scorer import Scorer
from trainer.dataset.dataset import Dataset
from trainer.evaluate.metrics import parse
from trainer.models.fitter import Fitter, pipeline_of
from trainer.models.kinds import ModelKind, check_parameters
from trainer.models.parameters import Parameters
from trainer.pool import Pool, local
from trainer.progress import SILENT, Progress
from trainer.recipe import Solving, named_numbers
from trainer.second_stage.facts import facts_of, taking_of
from trainer.second_stage.learning import MOST_ROWS, IntentReport, Learner
from trainer.solvers.weights import compacted
from trainer.tune.plan import Planner
from trainer.tune.validation import Tuner, Tuning

MOST_SOLVED_ROWS = 200  # that a model is judged on for each intent, if it solves each history


@dataclass(frozen=True)
class Fitted:
    kind: str
    scorer: Scorer
    stages: Stages
    pipelines: dict[Intent, Pipeline]
    parameters: Parameters
    solver: str
    tuning: Tuning | None
    intents: dict[Intent, IntentReport]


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
    known: Tuning | None = None,
    intents: Sequence[Intent] | None = None,
) -> Fitted:
    """`known` is an earlier search. `intents` are validated: by default all of this kind's."""
    min_users = int(given.get("min_users", data.default_min_users))
    if error := kind.nothing_to_learn(data, min_users):
        raise error
    space = kind.grids_for(data)
    parameters = {name: given.get(name, grid.start) for name, grid in space.items()}
    parameters["min_users"] = min_users
    planner = Planner(kind, data, min_users, solving)
    final, tuning = planner.final(), None
    trials, refinement = None, None
    if grids := {n: grid for n, grid in space.items() if n not in given and grid.values}:
        trials, refinement = planner.trials(), planner.refinement()
        if is_known := bool(known and known.best.keys() == parameters.keys()):
            assert known  # its parameters are validated, and not searched
            parameters, grids = known.best | {"min_users": min_users}, {}
        tuner = Tuner(trials, None if is_known else refinement, solving, pool, set(given), progress)
        with progress.stage(f"Tuning {kind.name}"):
            tuning = tuner.tune(kind, data, parameters, grids)
        if tuning:
            parameters = tuning.best
            if is_known and known and refinement:
                tuning.small_blocks_suffice = known.small_blocks_suffice
            if tuning.small_blocks_suffice:
                final, refinement = trials, None
        else:
            progress.say("There is too little data to validate on, so the defaults stand.")
    if final.seconds:
        progress.say(f"Solver: {final}")
    stages, reports = Stages(taking_of(data)), dict[Intent, IntentReport]()
    with_trees = kind.second_stage and solving.second_stage
    intents = kind.intents if intents is None else intents
    if intents and (tuning or with_trees):
        plan = refinement or planner.trials()  # the cheap one that is most like the final one

        def fit(part: Dataset) -> Scorer | None:
            if kind.nothing_to_learn(part, min_users):
                return None
            return Fitter(kind, part, min_users, plan.solver(pool), False, plan.items).fit(
                parameters
            )

        rows = MOST_SOLVED_ROWS if kind.solves else MOST_ROWS
        with progress.stage(f"Judging {', '.join(intents)}"):
            learner = Learner(fit, parameters, solving.seed, pool, rows)
            stages, reports = learner.learn(data, intents, with_trees)
    with progress.stage(f"Fitting {kind.name}"):
        scorer = compacted(
            Fitter(kind, data, min_users, final.solver(pool, progress)).fit(parameters)
        )
        if stages.trees:
            stages = replace(stages, facts={INTENTS[intents[0]].scorer: facts_of(data)})
    pipelines = {
        intent: pipeline_of(scorer, data, parameters, intent, stages) for intent in kind.intents
    }
    return Fitted(kind.name, scorer, stages, pipelines, parameters, final.name, tuning, reports)
