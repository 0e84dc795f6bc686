"""The questions that a list can answer."""

from typing import Literal, NamedTuple

Intent = Literal["discover", "next", "again", "together", "similar", "popular"]
MAIN = "weights"  # the name of the scorer that every version has


class Question(NamedTuple):
    own_items: bool = False  # the history's items may be listed, and each repeat in it counts
    new_items: bool = True
    personal: bool = True  # the history is scored
    scorer: str = MAIN  # which stands in where a version lacks another

    @property
    def about_items(self) -> bool:
        """The history is a product or a basket, and not a person's past."""
        return self.scorer != MAIN

    def decay_in(self, parameters: dict[str, float]) -> float:
        return 0 if self.about_items else parameters.get("history_decay", 0)


INTENTS: dict[Intent, Question] = {
    "discover": Question(),
    "next": Question(own_items=True),
    "again": Question(own_items=True, new_items=False),
    "together": Question(scorer="together"),
    "similar": Question(scorer="similar"),
    "popular": Question(personal=False),
}
