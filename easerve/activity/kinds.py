"""The kinds of event, the names that shops give them, and what each says about an item."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from easerve.names import name_key


class EventKind(IntEnum):
    """Events at the same time apply in this order. Versions and kernels hold the numbers."""

    PURCHASE = 0
    CART = 1
    VIEW = 2
    UNCART = 3
    DISLIKE = 4
    IMPRESSION = 5
    STATED = 6  # no event, but an entry of a request's `history`, whose weight is taken as given


# Added to the kind of an entry that only a browser vouches for. Anyone can forge those.
FROM_BROWSER = 8


class Meaning(NamedTuple):
    kind: EventKind
    weight: float  # for an uncart, the weight of the view that it leaves

    def __str__(self) -> str:
        return _DESCRIPTIONS[self.kind].format(f"{self.weight:g}")


# By name key: a weight, or the name of a kind.
EventWeights: TypeAlias = Mapping[str, float | str]

KINDS = {kind.name.lower(): kind for kind in EventKind if kind is not EventKind.STATED}
IGNORED = Meaning(EventKind.IMPRESSION, 0)
_LIKES = {EventKind.PURCHASE: 1.0, EventKind.CART: 0.5, EventKind.VIEW: 0.2}
_DESCRIPTIONS = {
    EventKind.PURCHASE: "a purchase, of weight {}",
    EventKind.CART: "a cart, of weight {}",
    EventKind.VIEW: "a view, of weight {}",
    EventKind.UNCART: "takes a cart back to a view",
    EventKind.DISLIKE: "a dislike, which cancels what came before",
    EventKind.IMPRESSION: "says nothing about taste",
}
_USUAL_NAMES = {
    EventKind.PURCHASE: """purchase purchased order ordered transaction buy bought sale paid
        conversion checkoutcompleted ordercompleted completedorder placedorder orderplaced
        orderedproduct productpurchased ecommercepurchase like liked thumbsup upvote favorite
        favourite read play played listen listened watch watched download downloaded""",
    EventKind.CART: """cart addtocart addedtocart cartadd addcart productaddedtocart productadded
        addedproduct basket addtobasket addtobag wishlist addtowishlist productaddedtowishlist
        fav bookmark begincheckout checkoutstarted startedcheckout""",
    EventKind.VIEW: """view viewed pv pageview pageviewed productview productviewed viewedproduct
        viewproduct viewitem itemview viewcontent detail detailpageview click clicked selectitem
        productclick productclicked""",
    EventKind.UNCART: """uncart remove removefromcart removedfromcart cartremove productremoved
        removedproduct productremovedfromcart removefrombasket removefrombag removefromwishlist
        productremovedfromwishlist""",
    EventKind.DISLIKE: """dislike disliked return returned refund refunded orderrefunded thumbsdown
        downvote notinterested""",
    EventKind.IMPRESSION: "impression productimpression viewitemlist productlistviewed",
}
_KIND_BY_NAME = {name: kind for kind, names in _USUAL_NAMES.items() for name in names.split()}


def is_return(event: str) -> bool:
    """A dislike that also takes money back."""
    return any(word in name_key(event) for word in ("return", "refund", "chargeback"))


def meaning_of(event: str, given: EventWeights) -> Meaning | None:
    """None for a name that is neither usual nor given."""
    name = name_key(event)
    kind, choice = _KIND_BY_NAME.get(name), given.get(name)
    if isinstance(choice, str):
        kind = KINDS[choice]
    elif choice is not None:
        if kind in _LIKES:
            return Meaning(kind, choice)
        if choice > 0:
            return Meaning(EventKind.PURCHASE if choice >= 1 else EventKind.VIEW, choice)
        kind = EventKind.IMPRESSION if kind is None else kind
    if kind is None:
        return None
    like = EventKind.VIEW if kind is EventKind.UNCART else kind
    weight = given.get(like.name.lower()) if like in _LIKES else 0
    return Meaning(kind, weight if isinstance(weight, float | int) else _LIKES[like])
