"""The default model: accuracy and time from the command, each term's share, and new items."""

import shutil
from argparse import Namespace
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

import easerve
from benchmarks import recotem
from benchmarks.harness import EASERVE, arguments, header, row, timed
from benchmarks.public import accuracy, fixed_split
from easerve.registry.registry import Registry
from easerve.settings import Settings
from trainer.evaluate.report import judge
from trainer.models.fitter import Fitter, pipeline_of
from trainer.models.kinds import KINDS
from trainer.pool import local
from trainer.recipe import Solving
from trainer.solvers.weights import sparse_weights
from trainer.tune.plan import Planner
from trainer.tune.training import tune_and_fit

SETS = ("amazon-beauty", "online-retail", "amazon-sports", "citeulike-a", "movielens-1m")
TERMS = {
    "tags": ("tag_weight",),
    "l2_popular": ("l2_popular",),
    "user_norm": ("user_norm",),
    "tag_norm, item_norm": ("tag_norm", "item_norm"),
    "novelty, popular_history": ("novelty", "popular_history"),
    "history_decay": ("history_decay",),
    "sequence": ("sequence",),
    "trend": ("trend",),
}


def trained(args: Namespace, name: str, *options: str) -> float:
    folder, home = args.data / name, args.scratch / f"auto-{name}"
    shutil.rmtree(home, ignore_errors=True)
    items = ["--items", folder / "items.parquet"] * (folder / "items.parquet").exists()
    cost = timed(*EASERVE, "train", folder / "train.parquet", "--home", home, *items, *options)
    model = easerve.load(home)
    report = judge(model.pipelines["discover"], fixed_split(folder, True), ["ndcg@10", "recall@20"])
    figures = (f"{figure.mean:.4f} ±{figure.margin:.4f}" for figure in report.accuracy.values())
    row(name, model.manifest.solver, *figures, f"{cost.seconds:.0f}", f"{cost.gigabytes:.1f}")
    return cost.seconds


def tuned(args: Namespace) -> None:
    header("Data", "Solver", "NDCG@10", "Recall@20", "Seconds", "Peak GB")
    for name in SETS:
        trained(args, name)


def gowalla(args: Namespace) -> None:
    trained(args, "gowalla")


def peer(args: Namespace) -> None:
    ours = trained(args, "movielens-1m")
    source = args.data / "movielens-1m/train.parquet"
    theirs = recotem.train(args.recotem, source, args.scratch / "recotem-search").seconds
    print(f"Recotem's default EASE search: {theirs:.0f} s ({theirs / ours:.1f}x)")


def terms(args: Namespace) -> None:
    """Each term switched off in turn, with the other parameters as `tuned` left them."""
    header("Data", "NDCG@10", *TERMS)
    for name in SETS:
        split = fixed_split(args.data / name, True)
        best = Registry(Settings(home=args.scratch / f"auto-{name}")).load().manifest.parameters
        solver = (
            Planner(KINDS["auto"], split.train, split.train.default_min_users, Solving())
            .trials()
            .solver(local)
        )
        fitter, scores = (
            Fitter(KINDS["auto"], split.train, split.train.default_min_users, solver, reuse=True),
            [],
        )
        for off in ((), *TERMS.values()):
            parameters = best | dict.fromkeys(off, 0.0)
            if off and not any(best.get(parameter) for parameter in off):
                scores.append(None)
                continue
            pipeline = pipeline_of(fitter.fit(parameters), split.train, parameters)
            scores.append(judge(pipeline, split, ["ndcg@10"]).accuracy["ndcg@10"].mean)
            if not off:
                fitter.keep()
        gains = (f"{scores[0] / score - 1:+.1%}" if score else "" for score in scores[1:])
        row(name, f"{scores[0]:.4f}", *gains)


def cold(args: Namespace) -> None:
    """A tenth of the items lose every interaction, and are ranked among themselves."""
    split = fixed_split(args.data / "citeulike-a", True)
    data, count = split.train, split.train.item_count
    removed = np.random.default_rng(0).random(count) < 0.1
    train = replace(data, log=data.log.where(~removed[data.log.items]))
    split = replace(split, train=train, histories=train.histories.take(split.users))
    vectors = sparse.csr_array(TfidfTransformer().fit_transform(data.tags[0].matrix.T))
    cosines = (vectors @ (vectors.T * removed)).tocsr().astype(np.float32)
    cosines.eliminate_zeros()
    scorers = {
        "TF-IDF cosine": sparse_weights(cosines, np.arange(count, dtype=np.int32), count),
        "auto": tune_and_fit(KINDS["auto"], train, {}, Solving()).scorer,
    }
    header("New items of citeulike-a", "NDCG@10", "Recall@20")
    for name, scorer in scorers.items():
        row(
            name,
            *(f"{x:.4f}" for x in accuracy(scorer, split, "ndcg@10", "recall@20", among=removed)),
        )


if __name__ == "__main__":
    parts = {"tuned": tuned, "terms": terms, "cold": cold, "gowalla": gowalla, "peer": peer}
    args = arguments(__doc__, tuple(parts))
    for part in args.only:
        parts[part](args)
