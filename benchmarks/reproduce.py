"""Rebuild the comparisons of the LRec and CEASE papers. Everything is tuned on training data."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import others
from benchmarks.harness import arguments, header, row
from benchmarks.public import fixed_split
from easerve.arrays import spans
from easerve.recommend.choices import Choices
from easerve.recommend.ranking import Masked, best
from easerve.scoring.scorer import Scores
from trainer.evaluate.report import Report, judge, longest, report_on
from trainer.evaluate.splits import Split, make_split, with_share_of_users
from trainer.models.kinds import KINDS
from trainer.recipe import Solving
from trainer.tune.training import tune_and_fit

Grid = dict[str, Sequence[float]]
Method = str | tuple[Callable[..., others.Scoring], Grid]  # one of easerve's, or a library's

LREC_METRICS = ("precision@20", "map@100")
LREC_METHODS: dict[str, Method] = {
    "Popularity": "popularity",
    "User-kNN": (others.user_knn, {"neighbours": (40, 80, 160)}),
    "Item-kNN": "item-knn",
    "PureSVD": (others.pure_svd, {"factors": (10, 20, 40)}),
    "WRMF": (others.wrmf, {"factors": (20, 40, 80), "alpha": (1, 5), "regularization": (10, 50)}),
    "Logistic MF": (others.logistic_mf, {"factors": (10, 20), "regularization": (0.6, 5)}),
    "BPR": (others.bpr, {"factors": (40, 160), "regularization": (0.001, 0.01)}),
    "SLIM": (others.slim, {"l2": (100, 300, 1000)}),
    "LRec, ℓ1 and non-negative": (others.lrec_non_negative, {"l2": (100, 300, 1000)}),
    "lrec-sq": "lrec-sq",
    "lrec": "lrec",
}
CEASE_METRICS = ("ndcg@100", "capped-recall@20", "capped-recall@50")
CEASE_METHODS: dict[str, Method] = {
    "Item-kNN": "item-knn",
    "SLIM": (others.slim, {"l2": (30, 150)}),
    "ease": "ease",
    "CSLIM": (others.slim, {"l2": (30, 150), "tag_weight": (0.3, 1)}),
    "cease": "cease",
    "add-ease": "add-ease",
}


def library_report(scoring: others.Scoring, split: Split, metrics: Sequence[str]) -> Report:
    size, lists = split.train.item_count, []
    choices = Choices.of(split.train.available, split.train.item_users)
    for part in spans(len(split.users), 1000):
        values = np.asarray(scoring(split.users[part]), np.float32)
        offsets = np.arange(len(values) + 1) * size
        scores = Scores(offsets, values.ravel(), np.arange(size, dtype=np.int32), True)
        seen = split.histories.span(part)
        lists.append(
            best(scores, Masked(seen.offsets, seen.items), choices, longest(metrics)).items
        )
    return report_on(np.vstack(lists), split, metrics)


def run(method: Method, split: Split, metrics: Sequence[str], target: str) -> tuple[Report, str]:
    """The test report of a method tuned for `target`, and the parameters chosen."""
    if isinstance(method, str):
        fitted = tune_and_fit(
            KINDS[method], split.train, {"min_users": 1}, Solving(tune_for=target)
        )
        report, chosen = judge(fitted.pipelines["discover"], split, metrics), fitted.parameters
    else:
        fit, grid = method
        validation = make_split(split.train, "random", seed=0, most_users=20_000)

        def quality(parameters: dict[str, float]) -> float:
            report = library_report(fit(validation.train, **parameters), validation, [target])
            return report.accuracy[target].mean

        chosen = max(
            (dict(zip(grid, v, strict=True)) for v in product(*grid.values())), key=quality
        )
        report = library_report(fit(split.train, **chosen), split, metrics)
    return report, ", ".join(f"{k} {v:g}" for k, v in chosen.items() if k != "min_users")


def table(
    methods: dict[str, Method], split: Split, metrics: Sequence[str], target: str
) -> dict[str, Report]:
    header("Method", *metrics, "Coverage", "Long tail", "Entropy", "Chosen")
    reports = {}
    for name, method in methods.items():
        report, chosen = run(method, split, metrics, target)
        figures = (f"{f.mean:.4f} ±{f.margin:.4f}" for f in report.accuracy.values())
        spread = f"{report.coverage:.0%}", f"{report.long_tail_share:.1%}", f"{report.entropy:.1f}"
        row(name, *figures, *spread, chosen)
        reports[name] = report
    return reports


def lrec(data: Path) -> None:
    reports = table(LREC_METHODS, fixed_split(data / "movielens-1m"), LREC_METRICS, "map@100")
    header("Users", "Count", "WRMF P@20", "lrec P@20", "Gain")
    for breakdown in ("by_history_length", "by_taste"):
        wrmf, ours = (getattr(reports[name], breakdown) for name in ("WRMF", "lrec"))
        for group, base in wrmf.items():
            gain = f"{ours[group].mean / base.mean - 1:+.1%}" if base.mean else ""
            row(group, base.users, f"{base.mean:.4f}", f"{ours[group].mean:.4f}", gain)


def cease(data: Path) -> None:
    table(CEASE_METHODS, fixed_split(data / "amazon-sports", True), CEASE_METRICS, "ndcg@100")


def scarce(data: Path) -> None:
    """The CEASE paper's protocol for large data: unseen users, and a share of the others."""
    full = make_split(fixed_split(data / "movielens-1m", True).train, "unseen-users", seed=0)
    kinds = ("ease", "cease", "add-ease")
    header("Training users", *(f"{kind} NDCG@100" for kind in kinds), "Coverage of each")
    for share in (0.02, 0.1, 1):
        split = with_share_of_users(full, share, seed=0)
        reports = [run(kind, split, ["ndcg@100"], "ndcg@100")[0] for kind in kinds]
        base, *others = (report.accuracy["ndcg@100"].mean for report in reports)
        gains = (f"{x:.4f} ({x / base - 1:+.1%})" for x in others)
        row(f"{share:.0%}", f"{base:.4f}", *gains, ", ".join(f"{r.coverage:.0%}" for r in reports))


if __name__ == "__main__":
    parts = {"lrec": lrec, "cease": cease, "scarce": scarce}
    args = arguments(__doc__, tuple(parts))
    for part in args.only:
        parts[part](args.data)
