"""What each type of event says about an item. The trainer and the service weigh them alike."""

import re
from collections.abc import Mapping

_USUAL_WEIGHTS = {
    0.2: "view pageview productview viewitem click detail",
    0.5: "cart addtocart basket wishlist addtowishlist",
    0.0: "return returned refund refunded dislike remove removefromcart impression",
}
_WEIGHTS = {name: weight for weight, names in _USUAL_WEIGHTS.items() for name in names.split()}


def plain(name: str) -> str:
    """A name without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def event_weight(event: str, given: Mapping[str, float]) -> float:
    """Any other event, such as a purchase, weighs 1. `given` is keyed by plain names."""
    name = plain(event)
    return given.get(name, _WEIGHTS.get(name, 1.0))
