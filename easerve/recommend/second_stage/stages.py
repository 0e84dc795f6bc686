"""What a version holds for its second stages, and which intent gets which."""

from dataclasses import dataclass, field
from typing import cast

from easerve.arrays import Array
from easerve.recommend.intents import INTENTS, Intent
from easerve.recommend.second_stage.facts import ItemFacts
from easerve.recommend.second_stage.stage import Learned, SecondStage, Taking
from easerve.recommend.second_stage.trees import Trees
from easerve.scoring.scorer import Matrix, Scorer


@dataclass(frozen=True)
class Stages:
    taking: Taking = field(default_factory=Taking)
    trees: dict[Intent, Trees] = field(default_factory=dict)  # by the intent that they learned
    chosen: dict[Intent, Intent] = field(default_factory=dict)  # whose trees each intent uses
    facts: ItemFacts | None = None

    def for_intent(self, intent: Intent, trained: Scorer, stand_ins: Array) -> SecondStage | None:
        question, learned = INTENTS[intent], None
        if (source := self.chosen.get(intent)) and self.facts:
            knows_own, matrix = INTENTS[source].own_items, cast(Matrix, trained)
            learned = Learned(self.trees[source], knows_own, matrix, self.facts, stand_ins)
        return (
            SecondStage(question, self.taking, learned) if learned or question.own_items else None
        )
