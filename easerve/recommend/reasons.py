"""Why an item is listed: its score is a sum over the history, and these are the largest terms."""

import numpy as np

from easerve.activity.histories import Histories
from easerve.arrays import Array
from easerve.catalogue.catalogue import Catalogue
from easerve.kernels import kernel
from easerve.recommend.request import Reason
from easerve.scoring.scorer import Scorer

MOST_REASONS = 3


def reasons(
    scorer: Scorer,
    catalogue: Catalogue,
    history: Histories,
    page: list[tuple[int, float]],
    factors: Array | None,
) -> list[list[Reason]]:
    listed = [item for item, _ in page]
    boosts = [1.0] * len(page) if factors is None else factors[listed].tolist()
    block = scorer.between(history.items, np.array(listed, np.int32))
    sources, shares = _largest(block, history.items, history.weights, catalogue.available)
    ids = catalogue.ids
    return [
        [
            {"item_id": ids[source], "contribution": share * boost if score > 0 else share / boost}
            for source, share in zip(own_sources, own_shares, strict=True)
            if share
        ]
        for own_sources, own_shares, boost, (_, score) in zip(
            sources.tolist(), shares.tolist(), boosts, page, strict=True
        )
    ]


@kernel
def _largest(block: Array, items: Array, weights: Array, available: Array) -> tuple[Array, Array]:
    """For each column: the available items with the largest positive shares, padded with zeros."""
    sources = np.zeros((block.shape[1], MOST_REASONS), np.int32)
    shares = np.zeros(sources.shape, np.float32)
    for row in range(len(items)):
        for column in range(len(sources) if available[items[row]] else 0):
            source, share = items[row], weights[row] * block[row, column]
            for place in range(MOST_REASONS):
                if share > shares[column, place]:
                    shares[column, place], share = share, shares[column, place]
                    sources[column, place], source = source, sources[column, place]
    return sources, shares
