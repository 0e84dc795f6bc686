"""Shopify's exports of orders, products and inventory."""

from trainer.read.shops.vocabulary import Vocabulary

VOCABULARY = Vocabulary(
    interactions={
        "item_id": {2: "lineitemsku variantsku"},
        "title": {1: "lineitemname"},
        "price": {1: "lineitemprice"},
        "quantity": {0: "lineitemquantity"},
        "status": {0: "financialstatus"},
    },
    items={
        "item_id": {2: "lineitemsku variantsku"},
        "parent": {0: "handle urlhandle"},
        "title": {1: "lineitemname"},
        "image": {1: "imagesrc productimageurl"},
        "price": {1: "variantprice"},
        "stock": {1: "variantinventoryqty"},
        "published": {0: "publishedononlinestore"},
        "backorders": {0: "variantinventorypolicy continuesellingwhenoutofstock"},
        "tracker": {0: "variantinventorytracker inventorytracker"},
    },
    words={
        "sold": "authorized|partially (paid|refunded)|unpaid|due|overdue",
        "takes backorders": "continue",
    },
    paired={("name", "lineitemname"): "order_id"},
)

# An order names a variant `Title - Option1 / Option2 / Option3`, and a lone one by its title.
OPTIONS = {"option1value": " - ", "option2value": " / ", "option3value": " / "}
NO_OPTION = "Default Title"

# The inventory export has a row for each variant and location, or else a column for each location.
INVENTORY = {
    "handle": {0: "handle urlhandle"},
    "sku": {0: "sku variantsku"},
    "location": {0: "location"},
    "available": {0: "available availablenoteditable", 1: "onhand onhandcurrent"},
}
NOT_LOCATIONS = r"handle|urlhandle|title|option\d(name|value)|(variant)?sku|hscode|coo|binname"
