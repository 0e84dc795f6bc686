"""From data to a fitted model: tune what is open, judge each intent, then fit on everything."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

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
from trainer.second_stage.learning import MOST_ROWS, IntentReport, Learner, Learning
from trainer.solvers.weights import compacted
from trainer.tune.plan import Planner, SolverPlan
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


class Earlier(NamedTuple):
    """What an earlier search chose. A retrain keeps it."""

    tuning: Tuning
    stages: Stages
    intents: dict[Intent, IntentReport]
    needs_check: bool  # on held-out orders of the new data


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
    earlier: Earlier | None = None,
    intents: Sequence[Intent] | None = None,
) -> Fitted:
    """`intents` are judged: by default all of this kind's."""
    min_users = int(given.get("min_users", data.default_min_users))
    if error := kind.nothing_to_learn(data, min_users):
        raise error
    space, planner = kind.grids_for(data), Planner(kind, data, min_users, solving)
    parameters = {name: given.get(name, grid.start) for name, grid in space.items()}
    parameters["min_users"], final, tuning = min_users, planner.final(), None
    grids = {name: grid for name, grid in space.items() if name not in given and grid.values}
    if earlier and earlier.tuning.best.keys() == parameters.keys():
        tuning = earlier.tuning
    elif grids:
        earlier = None
        tuner = Tuner(planner.trials(), planner.refinement(), solving, pool, set(given), progress)
        with progress.stage(f"Tuning {kind.name}"):
            progress.expect(*planner.stage_seconds())
            tuning = tuner.tune(kind, data, parameters, grids)
        if not tuning:
            progress.say("There is too little data to validate on, so the defaults stand.")
    if tuning:
        parameters = tuning.best | {"min_users": min_users}
        if tuning.enough != "planned" and (larger := planner.refinement()):
            final = larger if tuning.enough == "larger blocks" else planner.trials()
    if final.seconds:
        progress.say(f"Solver: {final}")

    def learner(plan: SolverPlan) -> Learner:
        def fit(part: Dataset) -> Scorer | None:
            if kind.nothing_to_learn(part, min_users):
                return None
            return Fitter(kind, part, min_users, plan.solver(pool), False, plan.items).fit(
                parameters
            )

        rows = MOST_SOLVED_ROWS if kind.solves else MOST_ROWS
        return Learner(fit, parameters, solving.seed, pool, progress, rows)

    learning = Learning(Stages(taking_of(data)), {})
    with_trees = kind.second_stage and solving.second_stage
    intents = kind.intents if intents is None else intents
    if earlier and not earlier.needs_check:
        learning = _kept(earlier, learning, intents)
    elif intents and (tuning or with_trees):
        with progress.stage(f"Judging {', '.join(intents)}"):
            progress.expect(planner.stage_seconds()[1], final.seconds)
            plan = planner.trials()
            if earlier:
                learning = _kept(earlier, learner(plan).learn(data, intents, False), intents)
            else:  # trees learn from the cheap solver that is most like the final one
                plan = plan if final == plan else planner.refinement() or plan
                learning = learner(plan).learn(data, intents, with_trees)
    stages, reports = learning
    with progress.stage(f"Fitting {kind.name}"):
        progress.expect(final.seconds)
        if stages.trees:
            stages = replace(stages, facts={INTENTS[intents[0]].scorer: facts_of(data)})
        fitter = Fitter(kind, data, min_users, final.solver(pool, progress))
        scorer = compacted(fitter.fit(parameters))
    pipelines = {name: pipeline_of(scorer, data, parameters, name, stages) for name in kind.intents}
    return Fitted(kind.name, scorer, stages, pipelines, parameters, final.name, tuning, reports)


def _kept(earlier: Earlier, now: Learning, intents: Sequence[Intent]) -> Learning:
    """Trees know no ids, so they suit the new S. Having seen these orders, they go unjudged."""
    chosen = {intent: name for intent, name in earlier.stages.chosen.items() if intent in intents}
    trees = {name: earlier.stages.trees[name] for name in chosen.values()}
    reports = {intent: one for intent, one in earlier.intents.items() if intent in intents}
    for intent, report in now.reports.items():
        is_kept = intent in chosen
        reports[intent] = (
            reports[intent].model_copy(update={"recheck": report}) if is_kept else report
        )
    return Learning(replace(now.stages, trees=trees, chosen=chosen), reports)
