"""Judge each intent on held-out orders, and give it trees if they clearly beat the plain rule."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from pydantic import BaseModel

from easerve.arrays import Array
from easerve.recommend.intents import INTENTS, Intent
from easerve.recommend.pipeline import Pipeline
from easerve.recommend.second_stage.features import Knowledge
from easerve.recommend.second_stage.stage import SecondStage
from easerve.recommend.second_stage.stages import Stages
from easerve.recommend.second_stage.trees import Trees
from easerve.scoring.scorer import Matrix, Scorer
from easerve.threads import run_all
from trainer.dataset.dataset import Dataset
from trainer.evaluate.baselines import baselines
from trainer.evaluate.metrics import hits_in, per_user
from trainer.evaluate.next_orders import next_orders, rows_for
from trainer.evaluate.report import Figure, figure_of, lists_for
from trainer.evaluate.splits import FEWEST_USERS, Split, natural_methods
from trainer.models.fitter import pipeline_of
from trainer.models.parameters import Parameters
from trainer.pool import Pool
from trainer.progress import Progress
from trainer.recipe import Method
from trainer.second_stage.examples import Examples, examples_of, joined
from trainer.second_stage.facts import facts_of, taking_of

METRIC, LENGTH = "ndcg@10", 10
FIRST_OF_OWN = 3  # places whose hits count for `again`, where ten would often hold all they have
MOST_ROWS = 30_000  # that the trees learn from
MOST_JUDGED = 3000  # rows, where nothing is being decided
ENOUGH_ROWS, MOST_CUTS = 5000, 4  # with fewer rows, earlier orders are held out in turn
FEWEST_HITS = 300
FEW_REPEATS = 0.01  # of what is held out. Under that, `next` takes the trees of `discover`.
# In standard errors of the gain. The plain rule for repeats is easier to beat than S is.
MARGIN, MARGIN_FOR_REPEATS, BEYOND_DOUBT = 1.5, 0.5, 4


class IntentReport(BaseModel):
    """NDCG@10 on rows that neither S nor the trees learned from."""

    split: Method
    model: Figure
    without_trees: Figure | None = None
    baselines: dict[str, Figure]
    found: float = 0  # held-out items in a list, on average
    leads: dict[str, Figure] = {}  # how many more that is than in each baseline's
    # A retrain that keeps its parameters and trees keeps those figures too, and adds these.
    recheck: "IntentReport | None" = None


class Learning(NamedTuple):
    stages: Stages  # without facts, which are worked out on all the data
    reports: dict[Intent, IntentReport]


class _Cut(NamedTuple):
    split: Split
    scorer: Scorer
    stages: Stages


@dataclass(frozen=True)
class Learner:
    fit: Callable[[Dataset], Scorer | None]  # None if there is nothing to learn from
    parameters: Parameters
    seed: int
    pool: Pool
    progress: Progress
    most_rows: int = MOST_ROWS

    def learn(self, data: Dataset, intents: Sequence[Intent], with_trees: bool) -> Learning:
        stages = Stages(taking_of(data))
        cuts = self._cuts(data, INTENTS[intents[0]].scorer, with_trees)
        if not (found := next(cuts, None)):
            return Learning(stages, {})
        method, first = found
        examples: dict[Intent, list[Examples]] = {}
        sources: dict[Intent, Intent] = {}
        if with_trees:
            has_repeats = first.split.repeats.mean() >= FEW_REPEATS
            for intent in intents:
                question = INTENTS[intent]
                if question.own_items and has_repeats:
                    sources[intent] = "next"
                elif question.personal and question.new_items:
                    sources[intent] = "discover" if question.own_items else intent
            examples = {source: [] for source in sources.values()}
            cut: _Cut | None = first
            while cut:
                for intent, parts in examples.items():
                    parts += self._examples(cut, intent)
                cut = next(cuts, (None, None))[1]
        reports: dict[Intent, IntentReport] = {}
        trainings = {
            intent: _Training(joined(parts)) for intent, parts in examples.items() if parts
        }
        _fit_all([(training, half) for training in trainings.values() for half in (0, 1)])
        for done, intent in enumerate(intents, 1):
            self.progress.advance(done / (len(intents) + 1))
            split = rows_for(first.split, intent)
            if len(split.histories) < FEWEST_USERS:
                continue
            source = sources.get(intent)
            if source and (training := trainings.get(source)) and training.has_enough:
                report, wins = self._compared(
                    first._replace(split=split), intent, source, training, method
                )
                if wins:
                    stages.chosen[intent] = source
            else:
                split = _some(split)
                plain = self._values(self._pipeline(first, intent), split)
                report = self._report(method, intent, split, plain)
            reports[intent] = report
        _fit_all([(trainings[source], None) for source in set(stages.chosen.values())])
        stages.trees.update({name: trainings[name].trees(None) for name in stages.chosen.values()})
        return Learning(stages, reports)

    def _cuts(self, data: Dataset, name: str, with_trees: bool) -> Iterator[tuple[Method, _Cut]]:
        """The latest first. Each has an S, and facts, from before it."""
        rows = 0
        most, methods = (
            self.most_rows if with_trees else min(self.most_rows, MOST_JUDGED),
            natural_methods(data),
        )
        for number in range(MOST_CUTS if len(data.log.items) else 0):
            splits = ((m, next_orders(data, m, self.seed + number, most)) for m in methods)
            method, split = next(
                (pair for pair in splits if len(pair[1].histories) >= FEWEST_USERS), (None, None)
            )
            if not (method and split and (scorer := self.fit(split.train))):
                return
            data, methods, rows = split.train, [method], rows + len(split.histories)
            stages = Stages(taking_of(data), facts={name: facts_of(data)} if with_trees else {})
            yield method, _Cut(split, scorer, stages)
            if rows >= ENOUGH_ROWS or not with_trees:
                return

    def _pipeline(self, cut: _Cut, intent: Intent) -> Pipeline:
        return pipeline_of(cut.scorer, cut.split.train, self.parameters, intent, cut.stages)

    def _examples(self, cut: _Cut, intent: Intent) -> list[Examples]:
        if not len((split := rows_for(cut.split, intent)).histories):
            return []
        question, items = INTENTS[intent], split.train.items
        tags, every = items.tags, items.stand_ins
        assert tags
        assert every is not None
        known = Knowledge(cast(Matrix, cut.scorer), cut.stages.facts[question.scorer], tags, every)
        stage = SecondStage(question, cut.stages.taking)
        return [examples_of(self._pipeline(cut, intent), stage, known, split, self.seed)]

    def _compared(
        self, cut: _Cut, intent: Intent, source: Intent, training: "_Training", method: Method
    ) -> tuple[IntentReport, bool]:
        """Each half of the users is judged by trees that learned from the other half."""
        judged = np.zeros(len(cut.split.users), bool)
        plain, learned = np.zeros((2, len(judged), 2))
        for half in (0, 1):
            rows = cut.split.users % 2 == half
            if not rows.any():
                continue
            split, trees = cut.split.of(rows), {source: training.trees(half)}
            with_trees = cut._replace(
                stages=replace(cut.stages, trees=trees, chosen={intent: source})
            )
            plain[rows] = self._values(self._pipeline(cut, intent), split)
            learned[rows] = self._values(self._pipeline(with_trees, intent), split)
            judged |= rows
            errors = _standard_errors((learned - plain)[judged, 0], cut.split.users[judged])
            if abs(errors) >= BEYOND_DOUBT:
                break
        margin = MARGIN_FOR_REPEATS if INTENTS[source].own_items else MARGIN
        wins, split = errors > margin, cut.split.of(judged)
        report = self._report(method, intent, split, (learned if wins else plain)[judged])
        report.without_trees = figure_of(plain[judged, 0]) if wins else None
        return report, wins

    def _values(self, pipeline: Pipeline, split: Split) -> Array:
        """For each row: its NDCG, and its number of hits."""
        top = LENGTH if pipeline.question.new_items else FIRST_OF_OWN
        hits = hits_in(lists_for(pipeline, split, LENGTH, self.pool), split.held_out)
        return np.stack([per_user(METRIC, hits, split.held_out.lengths), hits[:, :top].sum(1)], 1)

    def _report(self, method: Method, intent: Intent, split: Split, values: Array) -> IntentReport:
        rules = {n: self._values(rule, split) for n, rule in baselines(split.train, intent).items()}
        if INTENTS[intent].own_items and "popularity" in rules:
            # Where few things are bought twice, bestsellers do better without the user's own.
            unseen = self._values(baselines(split.train, "discover")["popularity"], split)
            rules["popularity"] = max(rules["popularity"], unseen, key=lambda one: one[:, 1].sum())
        return IntentReport(
            split=method,
            model=figure_of(values[:, 0]),
            baselines={name: figure_of(rule[:, 0]) for name, rule in rules.items()},
            found=values[:, 1].mean(),
            leads={name: figure_of((values - rule)[:, 1]) for name, rule in rules.items()},
        )


class _Training:
    """One intent's examples, and the trees that have been fitted to them."""

    def __init__(self, examples: Examples) -> None:
        self._examples, self._fitted = examples, dict[int | None, Trees]()
        hits = np.bincount(examples.users[examples.gains > 0] % 2, minlength=2)
        self.has_enough = 2 * hits.min() >= FEWEST_HITS

    def trees(self, without_half: int | None) -> Trees:
        from trainer.second_stage.boosting import boosted  # its library takes a second to load

        if without_half not in self._fitted:
            examples = self._examples
            if without_half is not None:
                examples = examples.where(examples.users % 2 != without_half)
            self._fitted[without_half] = boosted(examples)
        return self._fitted[without_half]


def _fit_all(wanted: list[tuple[_Training, int | None]]) -> None:
    if wanted := [(training, half) for training, half in wanted if training.has_enough]:
        import trainer.second_stage.boosting  # noqa: F401  (before threads race to load it)

        run_all(lambda pair: pair[0].trees(pair[1]), wanted)


def _some(split: Split) -> Split:
    return split.of(np.arange(len(split.users)) % -(-len(split.users) // MOST_JUDGED) == 0)


def _standard_errors(gains: Array, users: Array) -> float:
    """How far the mean gain is from 0. One user's rows are not independent, so they are summed."""
    deviations = np.bincount(users, gains - gains.mean())
    return float(gains.sum() / max(np.sqrt((deviations**2).sum()), 1e-9))
