"""The weights of `together`: the default model, with orders for its rows."""

from trainer.dataset.baskets import baskets_of
from trainer.dataset.dataset import Dataset
from trainer.models.kinds import TOGETHER
from trainer.pool import Pool, local
from trainer.progress import SILENT, Progress
from trainer.recipe import Solving
from trainer.tune.training import Earlier, Fitted, tune_and_fit

MOST_DENSE = 6000  # items. It is a second matrix beside S, so it has to stay small.


def fit_together(
    data: Dataset,
    min_users: int,
    solving: Solving,
    progress: Progress = SILENT,
    pool: Pool = local,
    earlier: Earlier | None = None,
) -> Fitted | None:
    """None if the data does not say what was taken together."""
    baskets = data if data.is_baskets else baskets_of(data, min_users)
    if baskets is None:
        return None
    solver = "auto" if len(TOGETHER.items_in(baskets, 1)) <= MOST_DENSE else "blocks"
    solving = solving.model_copy(update={"solver": solver})
    # The baskets hold only items that enough people have bought.
    return tune_and_fit(TOGETHER, baskets, {"min_users": 1}, solving, progress, pool, earlier)
