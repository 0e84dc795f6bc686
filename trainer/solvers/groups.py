"""Cut the graph of neighbours into groups of items that belong together, each with a halo."""

import heapq

import numpy as np
from scipy import sparse

from easerve.arrays import Array, spans
from easerve.kernels import kernel
from easerve.threads import in_threads
from trainer.solvers.gram import arrays_of
from trainer.solvers.neighbours import offer

Links = tuple[Array, Array, Array]


def blocks_of(neighbours: sparse.csr_array, group: int, block: int) -> list[tuple[Array, int]]:
    """Each block's items, its halo first, and how many at the end are its own group."""
    links = arrays_of(neighbours), arrays_of(neighbours.tocsc())
    totals = neighbours.sum(0) + neighbours.sum(1)
    order = _grow(*links, totals.astype(np.float32), group)
    groups = [order[part] for part in spans(len(order), group)]

    def with_halos(batch: slice) -> list[tuple[Array, int]]:
        pull = np.zeros(len(order), np.float32)
        return [
            (np.append(_halo(*links, members, block - len(members), pull), members), len(members))
            for members in groups[batch]
        ]

    return [found for batch in in_threads(with_halos, spans(len(groups), 32)) for found in batch]


@kernel
def _grow(outward: Links, inward: Links, totals: Array, size: int) -> Array:
    """All items, group by group. A group takes the item with the largest share of links into it."""
    order, taken = np.empty(len(totals), np.int32), np.zeros(len(totals), np.bool_)
    inside, seen_by = np.zeros(len(totals), np.float32), np.full(len(totals), -1, np.int32)
    frontier = [(np.float32(0), np.int32(0))]
    seed = 0
    for place in range(len(order)):
        if place % size == 0:
            frontier.clear()
        item = -1
        while frontier and (item < 0 or taken[item]):
            item = int(heapq.heappop(frontier)[1])
        if item < 0 or taken[item]:
            while taken[seed]:
                seed += 1
            item = seed
        order[place], taken[item] = item, True
        for offsets, others, strengths in (outward, inward):
            for k in range(offsets[item], offsets[item + 1]):
                other = others[k]
                if not taken[other]:
                    if seen_by[other] != place // size:
                        seen_by[other], inside[other] = place // size, 0
                    inside[other] += strengths[k]
                    heapq.heappush(frontier, (-inside[other] / totals[other], other))
    return order


@kernel
def _halo(outward: Links, inward: Links, members: Array, size: int, pull: Array) -> Array:
    """The outside items most strongly linked to the group. `pull` is left zeroed."""
    strongest, halo = np.zeros(size, np.float32), np.full(size, -1, np.int32)
    for collecting in (True, False):
        for item in members:
            for offsets, others, strengths in (outward, inward):
                for k in range(offsets[item], offsets[item + 1]):
                    other = others[k]
                    if collecting:
                        pull[other] += strengths[k]
                        continue
                    if pull[other] > strongest[0]:
                        offer(strongest, halo, pull[other], other)
                    pull[other] = 0
        for item in members:
            pull[item] = 0
    return halo[halo >= 0]
