"""One immutable result of training."""

from dataclasses import dataclass

from easerve.activity.histories import Histories
from easerve.activity.users import People
from easerve.arrays import Array
from easerve.catalogue.listing import Listing
from easerve.catalogue.tag_index import TagIndex
from easerve.catalogue.tag_vectors import TagVectors
from easerve.recommend.second_stage.stages import Stages
from easerve.registry.manifest import Manifest
from easerve.scoring.scorer import Scorer


@dataclass(frozen=True)
class Version:
    manifest: Manifest
    scorers: dict[str, Scorer]
    listing: Listing  # as training read it. Its rows number the items in every other part.
    popularity: Array  # float32: orders the items that a scorer says nothing about
    buyers: Array  # for each item: the users whose like of it the shop vouches for
    excluded: Array  # the rows that the recipe leaves out
    tags: TagIndex
    tag_vectors: TagVectors
    log: Histories
    people: People
    stages: Stages
