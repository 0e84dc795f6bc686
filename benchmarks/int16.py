"""What storing S as int16 costs exact EASE, over all items and among the rarer half."""

import numpy as np

from benchmarks.harness import arguments, header, row
from benchmarks.public import accuracy, fixed_split
from trainer.models.fitter import Fitter
from trainer.models.kinds import KINDS
from trainer.solvers.exact import Exact
from trainer.solvers.weights import quantised

L2 = {"gowalla": 80, "amazon-beauty": 200, "amazon-sports": 200, "citeulike-a": 60, "lastfm": 200}


def main() -> None:
    args = arguments(__doc__, tuple(L2))
    header("Data", "S", "Recall@20", "NDCG@20", "NDCG@20 among the rarer half")
    for name in args.only:
        split = fixed_split(args.data / name)
        rare = split.train.item_users <= np.median(split.train.item_users)
        weights = Fitter(KINDS["ease"], split.train, 1, Exact()).fit({"l2": L2[name]})
        for form in ("float32", "int16"):
            weights = quantised(weights) if form == "int16" else weights
            figures = accuracy(weights, split, "recall@20", "ndcg@20")
            figures += accuracy(weights, split, "ndcg@20", among=rare)
            row(name, form, *(f"{figure:.5f}" for figure in figures))


if __name__ == "__main__":
    main()
