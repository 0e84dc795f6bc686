"""Fit any kind of model to one data set."""

from easerve.recommend.intents import INTENTS, Intent
from easerve.recommend.pipeline import Pipeline
from easerve.recommend.second_stage.stages import Stages
from easerve.scoring.scorer import Scorer
from trainer.dataset.dataset import Dataset
from trainer.models.inputs import Inputs
from trainer.models.kinds import ModelKind
from trainer.models.parameters import Parameters
from trainer.solvers.regression import Solver


class Fitter:
    def __init__(
        self,
        kind: ModelKind,
        data: Dataset,
        min_users: int,
        solver: Solver,
        reuse: bool = False,
        most_items: int | None = None,
    ) -> None:
        items = kind.items_in(data, min_users)[:most_items]
        self._kind, self._inputs = kind, Inputs(data, items, min_users, solver, reuse)
        self.keep = self._inputs.keep_trial

    def fit(self, parameters: Parameters) -> Scorer:
        self._inputs.start_trial()
        return self._kind.fit(self._inputs, parameters)


def pipeline_of(
    scorer: Scorer,
    data: Dataset,
    parameters: Parameters,
    intent: Intent = "discover",
    stages: Stages | None = None,
) -> Pipeline:
    """The one that the service would build from this model once it is published."""
    items, stage = data.items, None
    if stages and items.tags and items.stand_ins is not None:
        stage = stages.for_intent(intent, scorer, items.tags, items.stand_ins)
    question = INTENTS[intent]
    return Pipeline(scorer, items, question.decay_in(parameters), question, stage)
