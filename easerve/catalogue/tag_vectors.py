"""Each item's rarest tags as a TF-IDF vector of length 1, for telling how alike two items are."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from easerve.arrays import Array, Frozen, offsets_of
from easerve.catalogue.tags import TagColumn

MOST_TAGS = 12
TAG_NUMBERS = 2**16  # past this some tags share a number, which only adds some noise


@dataclass(frozen=True)
class TagVectors(Frozen):
    offsets: Array
    tags: Array  # uint16
    values: Array

    @classmethod
    def of(cls, columns: list[TagColumn], item_count: int) -> "TagVectors":
        none = sparse.csr_array((0, item_count), dtype=np.float32)
        members = sparse.vstack([none, *(column.matrix for column in columns)], "csr")
        sizes = np.diff(members.indptr)
        order = np.argsort(sizes, kind="stable")
        by_item = members[order].tocsc()  # each item's tags, the rarest first
        lengths = np.diff(by_item.indptr)
        owners = np.repeat(np.arange(item_count), lengths)
        kept = np.arange(len(owners)) - by_item.indptr[owners] < MOST_TAGS
        tags, owners = by_item.indices[kept], owners[kept]
        values = np.log1p(item_count / sizes[order])[tags]
        values /= np.sqrt(np.bincount(owners, values**2))[owners]
        offsets = offsets_of(np.minimum(lengths, MOST_TAGS))
        return cls(offsets, tags.astype(np.uint16), values.astype(np.float32))
