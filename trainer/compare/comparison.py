"""Tune, fit and judge several models on one split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from easerve.errors import DataError, SettingsError
from easerve.recommend.intents import INTENTS, Intent
from trainer.dataset.baskets import baskets_of
from trainer.dataset.dataset import Dataset
from trainer.dataset.loading import load_dataset
from trainer.evaluate.baselines import baselines
from trainer.evaluate.metrics import parse
from trainer.evaluate.next_orders import next_orders, rows_for
from trainer.evaluate.report import Report, judge
from trainer.evaluate.splits import (
    Split,
    completions,
    from_file,
    make_split,
    natural_methods,
    with_share_of_users,
)
from trainer.models.fitter import pipeline_of
from trainer.models.kinds import ITEM_KNN, KINDS, TOGETHER, ModelKind
from trainer.models.parameters import Parameters
from trainer.models.similar import similar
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
    intent: Intent = "discover"


class Result(Report):
    parameters: Parameters


class Comparison(BaseModel):
    split: str
    intent: Intent
    users: int
    models: dict[str, Result]


def compare(
    source: str, reading: Reading, solving: Solving, plan: Plan, progress: Progress
) -> Comparison:
    kinds = [ITEM_KNN, *(KINDS[name] for name in dict.fromkeys(plan.models))]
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
    min_users = int(given.get("min_users", data.default_min_users))
    if plan.intent == "together":
        data, kinds = _baskets(data, min_users), [*kinds, TOGETHER]
        given |= {"min_users": 1}  # which the baskets have seen to
    held_out = plan.held_out or natural_methods(data)[0]
    name = held_out.name if isinstance(held_out, Path) else held_out
    split = _split(data, held_out, plan.intent, reading, solving.seed)
    if not len(split.histories):
        wanted = "a new item" if INTENTS[plan.intent].new_items else "a repeat"
        raise DataError(f"No user has {wanted} to find (split: {name}). Try another --split.")
    if plan.train_share < 1:
        split = with_share_of_users(split, plan.train_share, solving.seed)

    def result(kind: ModelKind, pool: Pool) -> Result:
        fitted = tune_and_fit(
            kind,
            split.train,
            given,
            solving,
            progress,
            pool,
            intents=(plan.intent,) * (kind.second_stage and plan.intent in kind.intents),
        )
        with progress.stage(f"Judging {kind.name}"):
            pipeline = pipeline_of(
                fitted.scorer, split.train, fitted.parameters, plan.intent, fitted.stages
            )
            report = judge(pipeline, split, plan.metrics, pool)
        return Result(parameters=fitted.parameters, **dict(report))

    with open_pool(solving.scheduler) as pool:
        rules = baselines(split.train, plan.intent)
        if plan.intent == "similar" and (alike := similar(split.train, min_users)):
            rules["similar"] = pipeline_of(alike, split.train, {}, "similar")
        models = {
            name: Result(parameters={}, **dict(judge(rule, split, plan.metrics, pool)))
            for name, rule in rules.items()
        }
        models |= {kind.name: result(kind, pool) for kind in kinds}
    return Comparison(split=name, intent=plan.intent, users=len(split.histories), models=models)


def _baskets(data: Dataset, min_users: int) -> Dataset:
    if baskets := baskets_of(data, min_users):
        return baskets
    raise DataError("--intent together needs orders of several items, with an order_id or a time.")


def _split(
    data: Dataset, held_out: Path | Method, intent: Intent, reading: Reading, seed: int
) -> Split:
    repeats = INTENTS[intent].own_items
    if isinstance(held_out, Path) and data.is_baskets:
        later = _baskets(load_dataset(held_out, reading.model_copy(update={"query": None})), 1)
        items = data.listing.rows_of(later.listing.ids)
        log = replace(later.log, items=items[later.log.items])
        log = log.where(log.items >= 0)
        return completions(data, log, np.flatnonzero(log.lengths > 1), np.random.default_rng(seed))
    if isinstance(held_out, Path):
        return rows_for(from_file(data, held_out, reading, repeats), intent)
    if not repeats:
        return make_split(data, held_out, seed)
    if held_out == "unseen-users":
        raise SettingsError(f"--intent {intent} needs each user's past. Try another --split.")
    return rows_for(next_orders(data, held_out, seed, 10 * len(data.log)), intent)
