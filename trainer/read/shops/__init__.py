"""What each shop system's columns and words mean, and all of that put together.

The meanings of words:

    sold, cancelled, refunded   an order's status
    available, unavailable      a product's stock, or whether it is published
    backorder                   stock that can be ordered although none is left
    takes backorders            in the column that says so
    draft                       a product's status or visibility, which takes it off sale
    not live                    in a column named Published only
    as its parent               a variant's stock
    product type                marks a WooCommerce export in any language
"""

from trainer.read.shops import google, shopify, usual, woocommerce
from trainer.read.shops.vocabulary import Names

_ALL = (usual.VOCABULARY, shopify.VOCABULARY, woocommerce.VOCABULARY, google.VOCABULARY)


def _merged(parts: list[Names]) -> Names:
    names: Names = {}
    for part in parts:
        for role, ranks in part.items():
            for rank, more in ranks.items():
                names.setdefault(role, {})[rank] = f"{names.get(role, {}).get(rank, '')} {more}"
    return {role: dict(sorted(ranks.items())) for role, ranks in names.items()}


INTERACTION_NAMES = _merged([system.interactions for system in _ALL])
ITEM_NAMES = _merged([system.items for system in _ALL])
WEIGHT_NAMES: Names = {"user_id": INTERACTION_NAMES["user_id"], "weight": {0: "weight"}}
PAIRED = {names: role for system in _ALL for names, role in system.paired.items()}
WORDS = {
    meaning: "|".join(other.words[meaning] for other in _ALL if meaning in other.words)
    for system in _ALL
    for meaning in system.words
}
