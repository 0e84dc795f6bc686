"""Logistic LRec on movielens-1m, beside liblinear on the same objective."""

import time

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import arguments
from benchmarks.others import likes
from benchmarks.public import fixed_split
from easerve.activity.histories import Histories
from easerve.machine import cores
from easerve.scoring.logistic import CONSTANT
from trainer.models.fitter import Fitter, pipeline_of
from trainer.models.kinds import KINDS
from trainer.pool import local, ranked
from trainer.solvers.exact import Exact

L2 = 500
EVERY = 10  # liblinear solves every tenth user, and its time is scaled up


def liblinear(features, users: np.ndarray) -> np.ndarray:
    model = LogisticRegression(
        C=1 / L2, solver="liblinear", class_weight="balanced", intercept_scaling=CONSTANT
    )
    targets = features[:, users].toarray().T
    return np.array([model.fit(features, y).predict_proba(features)[:, 1] for y in targets])


def main() -> None:
    data = fixed_split(arguments(__doc__).data / "movielens-1m").train
    scorer = Fitter(KINDS["lrec"], data, 1, Exact()).fit({"l2": L2})
    pipeline, random = pipeline_of(scorer, data, {}), np.random.default_rng(0)
    pipeline.run(data.histories.span(slice(0, 2)), 10)  # compiles

    start = time.perf_counter()
    list(ranked(pipeline, data.histories, 10, local))
    ours = time.perf_counter() - start

    users, features = np.arange(0, len(data.histories), EVERY), likes(data).T.tocsr().astype(float)
    with Parallel(cores()) as pool:
        pool(delayed(liblinear)(features, users[:1]) for _ in range(cores()))  # starts the workers
        start = time.perf_counter()
        parts = pool(delayed(liblinear)(features, part) for part in np.array_split(users, 10))
        theirs = (time.perf_counter() - start) * len(data.histories) / len(users)
    scores = scorer.score(data.histories.take(users[:64])).values.reshape(64, -1)
    difference = np.abs(scores - np.vstack(parts)[:64, scorer.items]).max()
    print(f"All users: {ours:.1f} s. liblinear: {theirs:.1f} s ({theirs / ours:.1f}x).")
    print(f"Largest difference in a probability: {difference:.1e}")

    seconds, chances = [], data.item_users / data.item_users.sum()
    for _ in range(101):
        items = random.choice(data.item_count, 30, replace=False, p=chances).astype(np.int32)
        start = time.perf_counter()
        pipeline.run(
            Histories(
                np.array([0, 30]), items, np.ones(30, "f4"), np.zeros(30), np.zeros(30, "u1")
            ),
            10,
        )
        seconds.append(time.perf_counter() - start)
    print(
        "A new history: {:.1f} ms, at most {:.1f}".format(
            *np.percentile(seconds[1:], [50, 100]) * 1e3
        )
    )


if __name__ == "__main__":
    main()
