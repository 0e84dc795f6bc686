"""Find the known items whose tags are most like a new item's, by the cosine of TF-IDF vectors."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from easerve.arrays import Array, places_in
from easerve.catalogue.tags import TagColumn, tags_in
from easerve.kernels import kernel

NEIGHBOURS = 10
MOST_READ = 2000  # of a tag's items, the most popular first. It bounds what one new item costs.


@dataclass(frozen=True)
class TagIndex:
    columns: pa.Table  # `name`, `role`, and how many `tags` each has
    tags: pa.Table  # each column's `tag`s in turn, with their `idf`
    offsets: Array  # where each tag's items start
    items: Array
    values: Array  # the tag's weight in that item's unit vector

    @classmethod
    def of(cls, columns: list[TagColumn], popularity: Array) -> "TagIndex":
        """Only an item that someone likes can be resembled."""
        columns, count = [c for c in columns if c.role != "number"], len(popularity)
        none = sparse.csr_array((0, count), dtype=np.float32)
        members = sparse.vstack([none, *(column.members for column in columns)], "csr")
        idf = np.log1p(count / np.diff(members.indptr)).astype(np.float32)
        lengths = np.sqrt(members.T @ idf**2)
        order = np.argsort(-popularity, kind="stable")[: np.count_nonzero(popularity)]
        members = members[:, order]
        members.sort_indices()
        items = order[members.indices].astype(np.int32)
        tags = pa.chunked_array([column.tags for column in columns], pa.string())
        described = [{"name": c.name, "role": c.role, "tags": len(c.tags)} for c in columns]
        return cls(
            pa.Table.from_pylist(described),
            pa.table({"tag": tags, "idf": idf}),
            members.indptr.astype(np.int64),
            items,
            np.repeat(idf, np.diff(members.indptr)) / lengths[items],
        )

    def nearest(self, new: pa.Table, item_count: int) -> tuple[Array, Array]:
        """For each row: `NEIGHBOURS` items, and shares of them that add up to 1, or are all 0."""
        owners, tags, first = [np.empty(0, int)], [np.empty(0, int)], 0
        for name, role, count in zip(*self.columns.to_pydict().values(), strict=True):
            if name in new.column_names and _fits(new[name].type, role):
                own, members = tags_in(new[name].combine_chunks(), role)
                # Hashing the few new tags, not the vocabulary, keeps this quick.
                vocabulary = self.tags["tag"].slice(first, count)
                found = np.flatnonzero(pc.is_in(vocabulary, own).to_numpy())
                pairs = members[places_in(own, vocabulary.take(found))].tocoo()
                owners.append(pairs.col)
                tags.append(first + found[pairs.row])
            first += count
        owner, tag = np.concatenate(owners), np.concatenate(tags)
        vectors = sparse.csr_array(
            (self.tags["idf"].to_numpy()[tag], (owner, tag)), shape=(len(new), first)
        )
        neighbours = np.zeros((len(new), NEIGHBOURS), np.int32)
        cosines, sums = np.zeros(neighbours.shape, np.float32), np.zeros(item_count, np.float32)
        own_tags = vectors.indptr, vectors.indices, vectors.data
        _nearest(*own_tags, self.offsets, self.items, self.values, sums, neighbours, cosines)
        return neighbours, cosines**2 / np.maximum((cosines**2).sum(1, keepdims=True), 1e-30)


def _fits(values: pa.DataType, role: str) -> bool:
    """A later items file can give a column another type."""
    return role != "text" or pa.types.is_string(values)


@kernel
def _nearest(
    own_offsets: Array,
    own_tags: Array,
    own_values: Array,
    offsets: Array,
    items: Array,
    values: Array,
    sums: Array,
    neighbours: Array,
    cosines: Array,
) -> None:
    touched = np.empty(len(sums) + 1, np.int32)
    for row in range(len(neighbours)):
        count = 0
        for k in range(own_offsets[row], own_offsets[row + 1]):
            start, stop = offsets[own_tags[k]], offsets[own_tags[k] + 1]
            for entry in range(start, min(stop, start + MOST_READ)):
                touched[count] = items[entry]
                count += sums[items[entry]] == 0
                sums[items[entry]] += own_values[k] * values[entry]
        for other in touched[:count]:
            item, cosine = other, sums[other]
            sums[other] = 0
            for place in range(NEIGHBOURS if cosine > cosines[row, -1] else 0):
                if cosine > cosines[row, place]:
                    cosines[row, place], cosine = cosine, cosines[row, place]
                    neighbours[row, place], item = item, neighbours[row, place]
