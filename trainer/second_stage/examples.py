"""Candidates with their features and their outcomes, for the trees to learn from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from easerve.arrays import Array, spans
from easerve.clock import UNDATED
from easerve.recommend.pipeline import Pipeline
from easerve.recommend.second_stage.features import Knowledge, features_of
from easerve.recommend.second_stage.stage import SecondStage
from easerve.threads import in_threads
from trainer.evaluate.splits import Split

MISSES = 14  # candidates that were not taken, for each row, on average
UNDATED_SHARE = 0.15  # of the histories lose their dates, as a page's list of ids has none


class Examples(NamedTuple):
    users: Array
    is_first: Array  # of its list
    gains: Array  # 0 for a miss
    priors: Array  # the plain rule's chance, times the candidates that it stands for
    features: Array  # a row for each feature and a column for each example

    def where(self, kept: Array) -> "Examples":
        return Examples(*(part[..., kept] for part in self))


def joined(parts: list[Examples]) -> Examples:
    return Examples(*(np.concatenate(part, -1) for part in zip(*parts, strict=True)))


def examples_of(
    pipeline: Pipeline,
    stage: SecondStage,
    known: Knowledge,
    split: Split,
    seed: int,
) -> Examples:
    """Only rows with a hit among their candidates, since the others say nothing of the order."""

    def examples(rows: slice) -> Examples:
        random = np.random.default_rng((seed, rows.start))
        weighed, held_out = pipeline.weigh(split.histories.span(rows)), split.held_out.span(rows)
        if split.train.clock == "timestamp" and stage.question.own_items:
            log, is_undated = weighed.log, random.random(len(weighed)) < UNDATED_SHARE
            times = log.times - UNDATED * np.repeat(is_undated, log.lengths)
            weighed = replace(weighed, made_from=replace(log, times=times))
        scores = pipeline.scorer.score(weighed)
        habits, candidates, guesses = stage.first_guess(
            weighed, scores, pipeline.items.available, split.now
        )
        owners = np.repeat(np.arange(len(weighed)), np.diff(candidates.offsets))
        labels = held_out.holds(owners, candidates.items)
        places = np.arange(len(owners)) - candidates.offsets[owners]
        own_counts = np.diff(habits.offsets)
        is_own = places < own_counts[owners]
        is_open = np.ones(len(owners), bool) if stage.question.own_items else ~is_own
        hits = np.bincount(owners, labels & is_open, len(weighed))
        # Misses near the top decide a list, so more of those are kept.
        chances = 1 / np.sqrt(3 + np.where(is_own, places, places - own_counts[owners])) * is_open
        wanted = MISSES * np.sqrt(hits)
        chances *= (wanted / np.maximum(np.bincount(owners, chances, len(hits)), 1e-9))[owners]
        chances = np.where(labels & is_open, 1, np.minimum(chances, 1))
        kept = random.random(len(owners)) < chances
        features = features_of(weighed, habits, candidates, known)[:, kept]
        owners = owners[kept]
        gains = (labels[kept] / np.sqrt(held_out.lengths[owners])).astype(np.float32)
        is_first, priors = (
            np.diff(owners, prepend=-1) > 0,
            (guesses[kept] / chances[kept]).astype(np.float32),
        )
        return Examples(split.users[rows][owners], is_first, gains, priors, features)

    return joined(list(in_threads(examples, spans(len(split.histories), pipeline.scorer.batch))))
