"""Fit any kind of model to one data set."""

from easerve.model.ranking import Ranker
from easerve.model.scorers import Scorer
from trainer.dataset import Dataset
from trainer.models import papers
from trainer.models.auto import auto
from trainer.models.ingredients import Ingredients, modelled_items
from trainer.parameters import Parameters
from trainer.solvers.regression import Solver

MODELS = {
    "popularity": papers.popularity,
    "item-knn": papers.item_knn,
    "ease": papers.ease,
    "cease": papers.cease,
    "add-ease": papers.add_ease,
    "lrec-sq": papers.lrec_squared,
    "lrec": papers.lrec,
    "auto": auto,
}


class Fitter:
    def __init__(
        self,
        kind: str,
        data: Dataset,
        min_users: int,
        solver: Solver,
        reuse: bool = False,
        most_items: int | None = None,
    ) -> None:
        items = modelled_items(kind, data, min_users)[:most_items]
        self._model, self._stock = MODELS[kind], Ingredients(data, items, min_users, solver, reuse)
        self.keep = self._stock.keep_trial

    def fit(self, parameters: Parameters) -> Scorer:
        self._stock.start_trial()
        return self._model(self._stock, parameters)


def ranker_of(scorer: Scorer, data: Dataset, parameters: Parameters) -> Ranker:
    """The ranker that the service would build from this model once it is published."""
    return Ranker(scorer, data.available, data.popularity, parameters.get("history_decay", 0))
