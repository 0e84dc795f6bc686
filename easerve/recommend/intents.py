"""The questions that a list can answer."""

from typing import Literal, NamedTuple

Intent = Literal["discover", "next", "again", "popular"]


class Question(NamedTuple):
    own_items: bool  # the history's items may be listed, and each repeat in it counts
    new_items: bool
    personal: bool = True  # the history is scored


INTENTS: dict[Intent, Question] = {
    "discover": Question(own_items=False, new_items=True),
    "next": Question(own_items=True, new_items=True),
    "again": Question(own_items=True, new_items=False),
    "popular": Question(own_items=False, new_items=True, personal=False),
}
