"""Of two changes to the same thing that overlap in time, the later decision wins.

A person decides by giving a command, even if it takes an hour to finish. A retraining job decides
nothing: it repeats the decision that stood when it began.
"""

import time
from dataclasses import dataclass, field

from pydantic import BaseModel


@dataclass(frozen=True)
class Attempt:
    """A change that is on its way."""

    by_person: bool = True
    began_at: float = field(default_factory=time.time)


class Decision(BaseModel, frozen=True):
    made_at: float = 0
    applied_at: float = 0

    def overrules(self, attempt: Attempt) -> bool:
        return (self.made_at if attempt.by_person else self.applied_at) > attempt.began_at

    def after(self, attempt: Attempt) -> "Decision":
        """What stands once the attempt has been applied."""
        if not attempt.by_person:
            return self
        return Decision(made_at=max(self.made_at, attempt.began_at), applied_at=time.time())
