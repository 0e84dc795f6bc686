"""A Google Merchant Center product feed, as XML or TSV. A name may have the prefix `g:`."""

from trainer.read.shops.vocabulary import Vocabulary

VOCABULARY = Vocabulary(
    items={
        "item_id": {3: "gid"},
        "parent": {2: "itemgroupid gitemgroupid"},
        "image": {1: "imagelink gimagelink"},
        "price": {1: "gprice"},
        "sale_price": {0: "gsaleprice"},
        "sale_period": {0: "salepriceeffectivedate gsalepriceeffectivedate"},  # START/END
        "in_stock": {1: "gavailability"},
    },
    words={"backorder": "pre ?order|build to order"},
)
