"""Order lines that are no products: postage, fees, vouchers and warehouse notes.

A whole title must match, since a product's may hold any of these words.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask
from easerve.catalogue.listing import Listing

_WAY = (
    "((standard|express|economy|priority|tracked|next day|same day|saturday|overnight|free|extra"
    "|additional|flat rate|local|domestic|international|worldwide|uk|us|eu|dotcom|dhl|ups|dpd"
    "|fedex|usps|royal mail) )*"
)
_FEES = (
    f"{_WAY}(postage|shipping|p ?& ?p|(postage|post|shipping) (and|&) (packing|packaging|handling)"
    "|(shipping|package) (protection|insurance)"
    "|(postage|shipping|delivery|carriage|freight|handling|packing|packaging|bank|card|credit card"
    "|payment|transaction|processing|restocking|amazon|paypal|ebay|cod|small order"
    "|gift wrap(ping)?) (fee|charge|cost|surcharge)s?)"
    "|versand(kosten)?|frais de (port|livraison)|gastos de envío|verzendkosten|spese di spedizione"
    "|adjust bad debt"
)
# These could be a film or a book, so they count only in orders, and only if they are not listed.
_FEES_IN_ORDERS = (
    f"{_WAY}(delivery|carriage|freight)|porto|fees?|service (fee|charge)|surcharge|discount|manual"
    r"|samples|tip|gratuity|donation|rounding|(\w+ )?commission"
    r"|(\w+ )?(e )?gift (card|voucher|certificate)( \W?\d[\d.,]*\W?)?"
)
_NOTES = (
    r".*\b(thrown? away|damage[sd]|destroyed|unsale?able|adjust(ment)?|missing|lost|found|faulty"
    r"|broken|write off|written off|stock ?(check|take)|test)\b.*"
)
FEW_USERS = 3


def non_products(
    listing: Listing, item_users: Array, is_order_export: bool, sold: pa.Array
) -> Array:
    """Their rows. `sold` are the ids in the files, which could have had a price."""
    items, unlisted = listing.items, ~listing.listed
    titles = items["title"] if "title" in items.column_names else pa.nulls(len(items), pa.string())
    names = pc.utf8_trim_whitespace(
        pc.replace_substring_regex(pc.coalesce(titles, items["item_id"]), r"\(.*\)$|[\s_-]+", " ")
    )

    def are(pattern: str) -> Array:
        return as_mask(pc.match_substring_regex(names, f"(?i)^({pattern})$").combine_chunks())

    found = are(_FEES)
    if is_order_export and unlisted.any():
        found |= unlisted & are(_FEES_IN_ORDERS)
    if "price" in listing.from_orders and 2 * items["price"].null_count < len(items):
        unpriced = as_mask(items["price"].combine_chunks().is_null())
        unpriced &= as_mask(pc.is_in(listing.ids, sold))
        found |= unlisted & unpriced & ((item_users < FEW_USERS) | are(_NOTES))
    return np.flatnonzero(found)
