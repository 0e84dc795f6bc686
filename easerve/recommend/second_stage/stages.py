"""What a version holds for its second stages, and which intent gets which."""

from dataclasses import dataclass, field
from typing import cast

from easerve.arrays import Array
from easerve.catalogue.tag_vectors import TagVectors
from easerve.recommend.intents import INTENTS, Intent
from easerve.recommend.second_stage.features import Knowledge
from easerve.recommend.second_stage.stage import Learned, SecondStage, Taking
from easerve.recommend.second_stage.trees import Trees
from easerve.scoring.scorer import Matrix, Scorer


@dataclass(frozen=True)
class Stages:
    taking: Taking = field(default_factory=Taking)
    trees: dict[Intent, Trees] = field(default_factory=dict)  # by the intent that they learned
    chosen: dict[Intent, Intent] = field(default_factory=dict)  # whose trees each intent uses
    facts: dict[str, Array] = field(default_factory=dict)  # by the name of the scorer

    def __or__(self, more: "Stages") -> "Stages":
        parts = self.trees | more.trees, self.chosen | more.chosen, self.facts | more.facts
        return Stages(self.taking, *parts)

    def for_intent(
        self, intent: Intent, trained: Scorer, tags: TagVectors, stand_ins: Array
    ) -> SecondStage | None:
        question, learned = INTENTS[intent], None
        if source := self.chosen.get(intent):
            known = Knowledge(cast(Matrix, trained), self.facts[question.scorer], tags, stand_ins)
            learned = Learned(self.trees[source], INTENTS[source].own_items, known)
        return (
            SecondStage(question, self.taking, learned) if learned or question.own_items else None
        )
