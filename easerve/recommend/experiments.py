"""An experiment shows each user one of several forms of a placement."""

import hashlib
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from easerve.recommend.placements import Placement
from easerve.recommend.request import PlacementName, Strict


class Arm(Placement):
    """The options that it gives replace the placement's."""

    version: Annotated[str, Field(max_length=64)] | None = Field(
        None, description="A stored model."
    )
    holdout: bool = Field(False, description="Show nothing.")
    share: float = Field(1, ge=0.01, le=100, description="Of the users, against the other arms'.")

    def over(self, placement: Placement) -> Placement:
        own = {
            name: value for name, value in self.stored().items() if name in Placement.model_fields
        }
        return Placement.model_validate(placement.stored() | own)


def _null_is_a_holdout(arm: Any) -> Any:
    return {"holdout": True} if arm is None else arm


class Design(Strict):
    placement: PlacementName
    arms: dict[PlacementName, Annotated[Arm, BeforeValidator(_null_is_a_holdout)]] = Field(
        min_length=2, max_length=10, examples=[{"a": {}, "b": {"intent": "popular"}}]
    )


class Experiment(Design):
    id: str  # new for each start, so that users are shuffled afresh
    started_at: float
    stopped_at: float | None = None

    @cached_property
    def shares(self) -> dict[str, float]:
        total = sum(arm.share for arm in self.arms.values())
        return {name: self.arms[name].share / total for name in sorted(self.arms)}

    def arm_of(self, user_key: bytes) -> str:
        digest = hashlib.blake2b(user_key, key=self.id.encode(), digest_size=8).digest()
        place = int.from_bytes(digest) / 2**64
        for name, share in self.shares.items():  # noqa: B007
            if (place := place - share) < 0:
                break
        return name
