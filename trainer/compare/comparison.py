"""Tune, fit and judge several models on one split."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from easerve.errors import DataError
from trainer.dataset.loading import load_dataset
from trainer.evaluate.metrics import parse
from trainer.evaluate.report import Report, judge
from trainer.evaluate.splits import from_file, make_split, natural_methods, with_share_of_users
from trainer.models.kinds import BASELINES, KINDS, ModelKind
from trainer.models.parameters import Parameters
from trainer.pool import Pool, open_pool
from trainer.progress import Progress
from trainer.recipe import Method, Reading, Solving
from trainer.tune.plan import memory_for_rows
from trainer.tune.training import given_parameters, tune_and_fit


@dataclass(frozen=True)
class Plan:
    models: Sequence[str]
    metrics: Sequence[str]
    held_out: Path | Method | None
    train_share: float = 1


class Result(Report):
    parameters: Parameters


class Comparison(BaseModel):
    split: str
    users: int
    models: dict[str, Result]


def compare(
    source: str, reading: Reading, solving: Solving, plan: Plan, progress: Progress
) -> Comparison:
    kinds = [*BASELINES, *(KINDS[name] for name in dict.fromkeys(plan.models))]
    given = given_parameters(kinds, solving)
    for metric in plan.metrics:
        parse(metric)
    with progress.stage("Reading"):
        data = load_dataset(
            source,
            reading,
            memory_for_rows(solving),
            min_users=int(given.get("min_users", 0)) or None,
        )
    held_out = plan.held_out or natural_methods(data)[0]
    if isinstance(held_out, Path):
        name, split = held_out.name, from_file(data, held_out, reading)
    else:
        name, split = held_out, make_split(data, held_out, solving.seed)
    if not len(split.histories):
        raise DataError(f"No user has a new item to find (split: {name}). Try another --split.")
    if plan.train_share < 1:
        split = with_share_of_users(split, plan.train_share, solving.seed)

    def result(kind: ModelKind, pool: Pool) -> Result:
        fitted = tune_and_fit(kind, split.train, given, solving, progress, pool)
        with progress.stage(f"Judging {kind.name}"):
            report = judge(fitted.pipeline, split, plan.metrics, pool)
        return Result(parameters=fitted.parameters, **dict(report))

    with open_pool(solving.scheduler) as pool:
        models = {kind.name: result(kind, pool) for kind in kinds}
    return Comparison(split=name, users=len(split.histories), models=models)
