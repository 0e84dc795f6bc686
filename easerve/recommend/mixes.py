"""Which items are newer than the model, and which known items each of them resembles."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from easerve.arrays import Array, read_only
from easerve.catalogue.catalogue import Catalogue
from easerve.catalogue.edits import Edits
from easerve.catalogue.listing import Listing
from easerve.catalogue.tag_index import NEIGHBOURS, TagIndex
from easerve.scoring.new_items import WithNewItems
from easerve.scoring.scorer import Scorer


@dataclass(frozen=True)
class Mixes:
    trained: Scorer
    listing: Listing  # that the scorer was trained with
    tags: TagIndex
    item_count: int
    items: Array
    neighbours: Array
    shares: Array

    @classmethod
    def of(cls, trained: Scorer, listing: Listing, tags: TagIndex, now: Catalogue) -> "Mixes":
        none = np.empty((0, NEIGHBOURS), np.int32)
        empty = cls(trained, listing, tags, len(now), none[:, 0], none, none.astype(np.float32))
        known = len(listing)
        newly_listed = now.listing.listed[:known] & ~listing.listed & (trained.places < 0)
        rows = np.append(np.flatnonzero(newly_listed), np.arange(known, len(now)))
        return empty._with(rows, now.listing.items.take(rows)) if len(rows) else empty

    def scorer(self, trained: Scorer) -> Scorer:
        if not len(self.items):
            return trained
        return WithNewItems(trained, self.items, self.neighbours, self.shares, self.item_count)

    @cached_property
    def stand_ins(self) -> Array:
        """For each item: itself or, if it is new, the known one that it resembles most."""
        items = np.minimum(np.arange(self.item_count, dtype=np.int32), len(self.listing) - 1)
        items[self.items] = self.neighbours[np.arange(len(self.items)), self.shares.argmax(1)]
        return read_only(items)

    def edited(self, now: Catalogue, edits: Edits) -> "Mixes":
        rows = {
            row: edit
            for item_id, edit in edits.items()
            if (row := now.index.get(item_id)) is not None
            and (row >= len(self.listing) or (now.added[row] and not self.listing.listed[row]))
            and (row >= len(self.listing) or self.trained.places[row] < 0 or edit.resembles)
        }
        if not rows:
            return self
        fields = {
            name: pa.array([column.value(row) for row in rows], column.type)
            for name, column in now.columns.items()
        }
        mixes = replace(self, item_count=len(now))._with(np.array(list(rows)), pa.table(fields))
        for place, edit in enumerate(rows.values(), len(mixes.items) - len(rows)):
            if edit.resembles:
                mixes.shares[place] = 0
                for k, (item_id, share) in enumerate(edit.resembles.items()):
                    if (other := now.index.get(item_id, len(now))) < len(self.listing):
                        mixes.neighbours[place, k], mixes.shares[place, k] = other, share
        return mixes

    def _with(self, rows: Array, fields: pa.Table) -> "Mixes":
        neighbours, shares = self.tags.nearest(fields, len(self.listing))
        kept = ~np.isin(self.items, rows)
        return replace(
            self,
            items=np.append(self.items[kept], rows.astype(np.int32)),
            neighbours=np.vstack([self.neighbours[kept], neighbours]),
            shares=np.vstack([self.shares[kept], shares]),
        )
